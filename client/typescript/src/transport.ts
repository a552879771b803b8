import { MemgovError, Unreachable, errorFromProblem } from "./errors.js";
import { type Settings, checkHeader } from "./settings.js";
import type { Problem } from "./types.js";

export interface CallOptions {
  /** Ends the call, and any wait between its attempts. */
  signal?: AbortSignal | undefined;
}

export interface WriteOptions extends CallOptions {
  /** Makes two calls count as one write, for a day. By default each call has a new key. */
  idempotencyKey?: string | undefined;
}

interface Reply {
  status: number;
  retryAfter: string;
  body: Record<string, unknown> | undefined;
}

const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 30_000;
const BUSY = [502, 503, 504];

/** Builds the request once for all its attempts, so that they share an Idempotency-Key. */
export async function send<Result>(
  settings: Settings,
  method: "GET" | "POST",
  path: string,
  body: unknown,
  { signal, idempotencyKey }: WriteOptions,
): Promise<Result> {
  const headers: Record<string, string> = { Authorization: `Bearer ${settings.token}` };
  if (settings.onBehalfOf !== undefined) headers["On-Behalf-Of"] = settings.onBehalfOf;
  if (idempotencyKey !== undefined) headers["Idempotency-Key"] = checkHeader("idempotency key", idempotencyKey);
  if (method === "POST") headers["Content-Type"] = "application/json";
  const request: RequestInit = { method, headers, redirect: "manual", body: method === "POST" ? encode(body) : null };

  for (let attempt = 0; ; attempt++) {
    signal?.throwIfAborted();
    const outcome = await sendOnce(settings, path, request, signal);
    if (attempt >= settings.retries || !isWorthRetrying(outcome)) return readReply(outcome, settings.url) as Result;
    await sleep(waitBeforeRetry(outcome, attempt), signal);
  }
}

function encode(body: unknown): string {
  try {
    return JSON.stringify(body, (_, value) => {
      // JSON.stringify would send null, which the server reads as "not given".
      if (typeof value === "number" && !Number.isFinite(value)) throw new TypeError(`${value} is not JSON`);
      return value;
    });
  } catch (cause) {
    throw new MemgovError("bad_argument", `The request cannot be sent (${describe(cause)}); correct that value.`);
  }
}

async function sendOnce(
  { url, timeoutMs, fetch = globalThis.fetch }: Settings,
  path: string,
  request: RequestInit,
  signal: AbortSignal | undefined,
): Promise<Reply | Unreachable> {
  const deadline = AbortSignal.timeout(timeoutMs);
  try {
    const either = signal ? AbortSignal.any([signal, deadline]) : deadline;
    const response = await fetch(`${url}/api/v1${path}`, { ...request, signal: either });
    const body = parseObject(await response.text());
    return { status: response.status, retryAfter: response.headers.get("Retry-After") ?? "", body };
  } catch (cause) {
    signal?.throwIfAborted();
    if (deadline.aborted) {
      const message = `memgov at ${url} did not answer in ${timeoutMs} ms; check it, or raise timeoutMs.`;
      return new Unreachable("timeout", message, { cause });
    }
    const advice = "start it with `memgov up`, or correct MEMGOV_URL";
    return new Unreachable("unreachable", `memgov cannot be reached at ${url} (${describe(cause)}); ${advice}.`, {
      cause,
    });
  }
}

function isWorthRetrying(outcome: Reply | Unreachable): boolean {
  if (outcome instanceof Unreachable) return true;
  const isTooFast = outcome.status === 429 && (outcome.body?.code ?? "too_fast") === "too_fast";
  return isTooFast || BUSY.includes(outcome.status);
}

function waitBeforeRetry(outcome: Reply | Unreachable, attempt: number): number {
  const header = outcome instanceof Unreachable ? "" : outcome.retryAfter;
  const asked = /^\d+(\.\d+)?$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  if (!Number.isNaN(asked)) return Math.min(Math.max(asked, 0), LONGEST_WAIT_MS);
  // Jittered, so that a fleet that lost the server together does not come back together.
  return Math.min(FIRST_WAIT_MS * 2 ** attempt, LONGEST_WAIT_MS) * (0.5 + Math.random() / 2);
}

/** Ends early if the signal is aborted. */
function sleep(milliseconds: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const timer = setTimeout(wake, milliseconds);
    signal?.addEventListener("abort", wake);
    function wake() {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    }
  });
}

function readReply(outcome: Reply | Unreachable, url: string): unknown {
  if (outcome instanceof Unreachable) throw outcome;
  const { status, body } = outcome;
  if (status >= 200 && status < 300 && body) return body;
  if (typeof body?.code === "string" && typeof body.detail === "string")
    throw errorFromProblem(status, body as Problem);
  if (status >= 500 || status === 429) {
    throw new MemgovError("unavailable", `${url} answered ${status}; check that memgov is up, then try again.`, {
      status,
    });
  }
  const message = `${url} answered ${status}, but not as memgov does; check that MEMGOV_URL is memgov's own address.`;
  throw new MemgovError("unexpected_reply", message, { status });
}

function parseObject(text: string): Record<string, unknown> | undefined {
  try {
    const value = JSON.parse(text);
    return value && typeof value === "object" && !Array.isArray(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Prefers the cause, since the message of `fetch` itself is always "fetch failed". */
function describe(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return (error.cause instanceof Error && error.cause.message) || error.message;
}
