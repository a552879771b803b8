// Writes src/openapi.ts from the OpenAPI document of the server at MEMGOV_URL. `npm pack` runs it.

import { writeFile } from "node:fs/promises";
import openapiTS, { astToString } from "openapi-typescript";

const server = (process.env.MEMGOV_URL || "http://127.0.0.1:8000").trim().replace(/(\/api\/v1)?\/*$/, "");
let document;
try {
  const response = await fetch(`${server}/api/v1/openapi.json`, { signal: AbortSignal.timeout(60_000) });
  if (!response.ok) throw new Error(`it answered ${response.status}`);
  document = await response.json();
} catch (error) {
  const cause = error.cause?.message || error.message;
  console.error(
    `The types come from memgov at ${server}, which gave none (${cause}); start it, or correct MEMGOV_URL.`,
  );
  process.exit(1);
}
// A request may leave out any field that has a default.
const types = await openapiTS(document, { defaultNonNullable: false });
await writeFile(new URL("src/openapi.ts", import.meta.url), astToString(types));
