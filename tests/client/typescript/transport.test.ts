import assert from "node:assert/strict";
import { once } from "node:events";
import { type RequestListener, createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { type TestContext, test } from "node:test";

import { Client, type ClientOptions, Conflict } from "memgov-client";

const reply = (status: number, body: unknown = {}, retryAfter?: string) =>
  Response.json(body, { status, headers: retryAfter ? { "Retry-After": retryAfter } : {} });

/** A client that gets these replies in turn. Its waits are recorded and not waited. */
function answered(t: TestContext, ...replies: Response[]) {
  const keys: (string | null)[] = [];
  const waits: number[] = [];
  t.mock.method(
    globalThis,
    "setTimeout",
    (wake: () => void, wait: number) => void (waits.push(wait), setImmediate(wake)),
  );
  const fetch: ClientOptions["fetch"] = async (_, init) => {
    keys.push(new Headers(init.headers).get("Idempotency-Key"));
    return replies.shift()!;
  };
  return { client: new Client({ fetch }), keys, waits };
}

async function serve(t: TestContext, listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

test("the attempts of a write share a key, the next write has another, and a read has none", async (t) => {
  const { client, keys } = answered(t, reply(503), reply(201), reply(201), reply(200));
  await client.correct({ text: "No." });
  await client.correct({ text: "No." });
  await client.context();
  assert.ok(keys[0] && keys[0] === keys[1] && keys[2] && keys[2] !== keys[0] && keys[3] === null);
});

test("the wait doubles, and the last failure is thrown", async (t) => {
  const { client, waits } = answered(t, reply(502), reply(503, {}, "soon"), reply(429), reply(504));
  t.mock.method(Math, "random", () => 0);
  await assert.rejects(client.context(), { code: "unavailable", status: 504 });
  assert.deepEqual(waits, [125, 250, 500]);
});

test("Retry-After is followed, for at most 30 seconds", async (t) => {
  const tooFast = reply(429, { code: "too_fast", detail: "Too fast." }, "2");
  const { client, waits } = answered(
    t,
    tooFast,
    reply(503, {}, "9999"),
    reply(503, {}, new Date(0).toUTCString()),
    reply(200),
  );
  await client.context();
  assert.deepEqual(waits, [2000, 30_000, 0]);
});

test("other failures are final", async (t) => {
  const problem = (status: number, code: string) => reply(status, { code, detail: "No." });
  const { client, waits } = answered(
    t,
    problem(429, "quota"),
    problem(409, "stale"),
    reply(500),
    new Response("<html>"),
  );
  await assert.rejects(client.context(), { name: "MemgovError", code: "quota", status: 429 });
  await assert.rejects(client.context(), Conflict);
  await assert.rejects(client.context(), { code: "unavailable" });
  await assert.rejects(client.context(), { code: "unexpected_reply" });
  assert.deepEqual(waits, []);
});

test("a server that stalls, before or during its reply, times out", async (t) => {
  for (const stall of [() => {}, (_, response) => response.write("{")] satisfies RequestListener[]) {
    const client = new Client({ url: await serve(t, stall), timeoutMs: 100, retries: 0 });
    await assert.rejects(client.context(), { name: "Unreachable", code: "timeout", status: undefined });
  }
});

test("a dropped connection is tried again", async (t) => {
  let requests = 0;
  const url = await serve(t, (request) => (requests++, request.socket.destroy()));
  await assert.rejects(new Client({ url, retries: 1 }).context(), { name: "Unreachable", code: "unreachable" });
  assert.equal(requests, 2);
});

test("a redirect is not followed", async (t) => {
  const paths: unknown[] = [];
  const url = await serve(t, (request, response) => {
    paths.push(request.url);
    response.writeHead(307, { Location: "/elsewhere" }).end();
  });
  await assert.rejects(new Client({ url: `${url}/api/v1/` }).context(), { code: "unexpected_reply", status: 307 });
  assert.deepEqual(paths, ["/api/v1/context"]);
});

test("aborting ends a request with the caller's reason", async (t) => {
  const controller = new AbortController();
  const url = await serve(t, () => controller.abort(new Error("The user left.")));
  await assert.rejects(new Client({ url }).context({}, controller), { message: "The user left." });
});

test("aborting ends the wait for a retry", async (t) => {
  const controller = new AbortController();
  const { client, keys } = answered(t, reply(503));
  t.mock.method(globalThis, "setTimeout", () => void setImmediate(() => controller.abort())); // it never wakes
  await assert.rejects(client.context({}, controller), { name: "AbortError" });
  assert.equal(keys.length, 1);
});

test("bad settings and values are refused before anything is sent, and secrets are not quoted", async (t) => {
  const { client, keys } = answered(t);
  const cases: [ClientOptions, string][] = [
    [{ token: "" }, "no_token"],
    [{ token: "hidden\nword" }, "bad_argument"],
    [{ onBehalfOf: "" }, "bad_argument"],
    [{ timeoutMs: 0 }, "bad_argument"],
    [{ retries: NaN }, "bad_argument"],
    [{ url: "memgov.example:8000" }, "bad_url"],
    [{ url: "https://me:hidden@memgov.example" }, "bad_url"],
  ];
  for (const [options, code] of cases) assert.throws(() => new Client(options), { code, message: /^(?!.*hidden)/s });
  assert.throws(() => client.actingFor(undefined as never), { code: "bad_argument" });
  await assert.rejects(client.recall({ query: "tea", min_score: NaN }), { code: "bad_argument" });
  await assert.rejects(client.write({ scope: "agent/bot", text: "Tea.", data: 1n }), { code: "bad_argument" });
  await assert.rejects(client.correct({ text: "No." }, { idempotencyKey: "" }), { code: "bad_argument" });
  assert.deepEqual(keys, []);
});
