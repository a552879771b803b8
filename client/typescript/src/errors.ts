import type { Problem } from "./types.js";

/** Every failure is one of these, except that an aborted call throws its signal's reason. */
export class MemgovError extends Error {
  override name = "MemgovError";
  /** It is stable: match on this, not on the message. */
  readonly code: string;
  /** It is undefined if no reply came. */
  readonly status: number | undefined;
  /** The server's whole reply. */
  readonly problem: Problem | undefined;

  constructor(code: string, message: string, more: { status?: number; problem?: Problem; cause?: unknown } = {}) {
    super(message, "cause" in more ? { cause: more.cause } : undefined);
    this.code = code;
    this.status = more.status;
    this.problem = more.problem;
  }
}

/** No reply came. If the request was a write, it may still have been made. */
export class Unreachable extends MemgovError {
  override name = "Unreachable";
}

/** The server answered 401 or 403. */
export class Forbidden extends MemgovError {
  override name = "Forbidden";
}

/** The server answered 404, or 410 for a session that has ended. */
export class NotFound extends MemgovError {
  override name = "NotFound";
}

/** The server answered 409. */
export class Conflict extends MemgovError {
  override name = "Conflict";
}

/** The server answered 413 or 422, which includes text refused for holding a secret or personal data. */
export class Invalid extends MemgovError {
  override name = "Invalid";
}

const BY_STATUS: Record<number, typeof MemgovError> = {
  401: Forbidden,
  403: Forbidden,
  404: NotFound,
  409: Conflict,
  410: NotFound,
  413: Invalid,
  422: Invalid,
};

export function errorFromProblem(status: number, problem: Problem): MemgovError {
  // The server's wording for a bad token is about a header that the caller never sees.
  const message =
    problem.code === "no_valid_token"
      ? "memgov does not accept this token; make one with `memgov token TENANT/HANDLE` and set MEMGOV_TOKEN."
      : problem.detail;
  return new (BY_STATUS[status] ?? MemgovError)(problem.code, message, { status, problem });
}
