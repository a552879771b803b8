import { MemgovError } from "./errors.js";

export interface ClientOptions {
  /** The default is MEMGOV_URL, or else http://127.0.0.1:8000. */
  url?: string | undefined;
  /** The default is MEMGOV_TOKEN. */
  token?: string | undefined;
  /** The handle of the person whom an agent acts for. */
  onBehalfOf?: string | undefined;
  /** The limit for each attempt. The default is 30,000. */
  timeoutMs?: number | undefined;
  /** How many times a request may be sent again. The default is 3. */
  retries?: number | undefined;
  /** Replaces the global `fetch`, for a proxy or a test. */
  fetch?: ((url: string, init: RequestInit) => Promise<Response>) | undefined;
}

export type Settings = ReturnType<typeof resolveSettings>;

const DEFAULT_URL = "http://127.0.0.1:8000";
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export function resolveSettings(options: ClientOptions) {
  const environment = globalThis.process?.env ?? {}; // some runtimes have no `process`
  const token = (options.token ?? environment.MEMGOV_TOKEN ?? "").trim();
  if (!token) {
    throw new MemgovError("no_token", "There is no token; set MEMGOV_TOKEN to one from `memgov token TENANT/HANDLE`.");
  }
  return {
    url: checkUrl(options.url || environment.MEMGOV_URL || DEFAULT_URL),
    token: checkHeader("token", token),
    onBehalfOf: options.onBehalfOf === undefined ? undefined : checkHeader("user's handle", options.onBehalfOf),
    timeoutMs: checkWholeNumber("timeoutMs", options.timeoutMs ?? 30_000, 1, LONGEST_TIMER_MS),
    retries: checkWholeNumber("retries", options.retries ?? 3, 0, 1000),
    fetch: options.fetch,
  };
}

/** Checks a header's value here, since the error of `fetch` would quote the token. */
export function checkHeader(what: string, value: unknown): string {
  if (typeof value === "string" && /^[!-~]+$/.test(value)) return value;
  throw new MemgovError("bad_argument", `The ${what} is empty or holds a character that cannot be in one; correct it.`);
}

function checkWholeNumber(name: string, value: number, least: number, most: number): number {
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  throw new MemgovError("bad_argument", `${name} must be a whole number from ${least} to ${most}.`);
}

function checkUrl(given: string): string {
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash) {
    // The address is not quoted, since it may hold a password.
    throw new MemgovError("bad_url", `That is not a server's address; set MEMGOV_URL to one like ${DEFAULT_URL}.`);
  }
  return url.origin + url.pathname.replace(/(\/api\/v1)?\/*$/, "");
}
