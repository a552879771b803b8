export { Client } from "./client.js";
export { Conflict, Forbidden, Invalid, MemgovError, NotFound, Unreachable } from "./errors.js";
export type { ClientOptions } from "./settings.js";
export type { CallOptions, WriteOptions } from "./transport.js";
export type * from "./types.js";
