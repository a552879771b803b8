import { type ClientOptions, type Settings, checkHeader, resolveSettings } from "./settings.js";
import { type CallOptions, type WriteOptions, send } from "./transport.js";
import type * as api from "./types.js";

/** Requests and replies have the fields of the REST API, under the same names. */
export class Client {
  readonly #settings: Settings; // private at run time too, so that logging a client does not show its token

  constructor(options: ClientOptions = {}) {
    this.#settings = resolveSettings(options);
  }

  /** Returns a client with the same token that acts for this person. Take the handle from your own sign-in. */
  actingFor(handle: string): Client {
    return new Client({ ...this.#settings, onBehalfOf: checkHeader("user's handle", handle) });
  }

  /** Returns whose token this is, their own scope, and the scopes that they read. */
  me(options: CallOptions = {}): Promise<api.Me> {
    return send(this.#settings, "GET", "/me", undefined, { signal: options.signal });
  }

  /** Returns the entries that best answer a query, by default from every scope that the caller reads. */
  recall(request: api.RecallRequest, options: CallOptions = {}): Promise<api.Recalled> {
    return send(this.#settings, "POST", "/recall", request, { signal: options.signal });
  }

  /** Returns one text to start a session from. */
  context(request: api.ContextRequest = {}, options: CallOptions = {}): Promise<api.Context> {
    return send(this.#settings, "POST", "/context", request, { signal: options.signal });
  }

  /** Adds an entry, by default to the token's own scope. It is `pending` where people must review it. */
  async write(entry: api.NewEntry, options: WriteOptions = {}): Promise<api.Written> {
    const scope = entry.scope ?? (await this.me(options)).scope;
    return this.#change("/entries", { ...entry, scope }, options);
  }

  /** Passes on what a person said when an agent was wrong. memgov then drafts the card. */
  correct(correction: api.NewCorrection, options: WriteOptions = {}): Promise<api.Correction> {
    return this.#change("/corrections", correction, options);
  }

  /** Says whether the answer built on one of your reads was good. */
  feedback(feedback: api.NewFeedback, options: WriteOptions = {}): Promise<api.Feedback> {
    return this.#change("/feedback", feedback, options);
  }

  /** Opens one card for all the changes. Its `missing` names the evidence that it still needs. */
  propose(proposal: api.Proposal, options: WriteOptions = {}): Promise<api.Proposed> {
    return this.#change("/cards", proposal, options);
  }

  #change<Result>(path: string, body: unknown, { signal, idempotencyKey }: WriteOptions): Promise<Result> {
    return send(this.#settings, "POST", path, body, { signal, idempotencyKey: idempotencyKey ?? crypto.randomUUID() });
  }
}
