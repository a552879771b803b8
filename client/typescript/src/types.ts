import type { components, paths } from "./openapi.js";

type Schemas = components["schemas"];
type Json<Part> = Part extends { content: { "application/json": infer Body } } ? Body : never;
type Post<Route extends string> = paths[`/api/v1/${Route}` & keyof paths]["post"];
type Sent<Operation extends { requestBody?: unknown }> = Json<Operation["requestBody"]>;
type Answered<Operation extends { responses: unknown }> = Json<Operation["responses"][keyof Operation["responses"]]>;

export type RecallRequest = Sent<Post<"recall">>;
export type Recalled = Answered<Post<"recall">>;
export type Hit = Recalled["results"][number];

export type ContextRequest = Sent<Post<"context">>;
export type Context = Answered<Post<"context">>;

export type NewEntry = Omit<Sent<Post<"entries">>, "scope"> & { scope?: string };
/** The server always sends `status`, though its document calls a field with a default optional. */
export type Written = Required<Answered<Post<"entries">>>;
export type Entry = Schemas["Entry"];

export type NewCorrection = Sent<Post<"corrections">>;
export type Correction = Answered<Post<"corrections">>;

export type NewFeedback = Sent<Post<"feedback">>;
export type Feedback = Answered<Post<"feedback">>;

export type Proposal = Sent<Post<"cards">>;
/** A new card, which has `missing`, or a short account of the earlier card that the proposal repeats. */
export type Proposed = Answered<Post<"cards">>;

export type Me = Answered<paths["/api/v1/me"]["get"]>;
/** Some refusals have more fields, such as the entry's current version. */
export type Problem = Schemas["Problem"] & Record<string, unknown>;
