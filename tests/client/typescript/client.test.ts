import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";

import { Client, Forbidden, Invalid, MemgovError, NotFound, type Proposal } from "memgov-client";

const KYC = "workflow/kyc";
const bot = new Client();
const forBen = bot.actingFor("ben");
const texts = async (client: Client, query: string) => (await client.recall({ query })).results.map((hit) => hit.text);

test("a write is live in the agent's own scope, and pending where people review", async () => {
  const text = "Größe: the export stops at 500 rows. 🧾";
  const live = await bot.write({ text });
  assert.equal(live.status === "live" ? live.entry.scope : live.card.id, "agent/bot");
  assert.deepEqual(await texts(bot, "export"), [text]);

  const pending = await bot.write({ scope: KYC, text: "A trust must provide its trust deed." });
  assert.equal(pending.status === "pending" && pending.card.state, "incomplete");
});

test("each client reads for its own user", async () => {
  assert.deepEqual(await texts(forBen, "tea"), ["Ben likes mint tea."]);
  assert.deepEqual(await texts(new Client({ onBehalfOf: "asha" }), "tea"), ["Asha likes oolong tea."]);
  assert.deepEqual(await texts(bot, "tea"), []);
  assert.match((await forBen.context()).text, /mint tea/);
});

test("a read gets feedback and a correction", async () => {
  const { manifest } = await forBen.recall({ query: "LLP", where: { region: "eu" } });
  assert.equal((await forBen.feedback({ manifest, outcome: "bad" })).outcome, "bad");
  assert.equal((await forBen.correct({ text: "No, it is the LLP agreement.", manifest })).state, "received");
});

test("a proposal opens a card, and a repeat names that card", async () => {
  const [old] = (await bot.recall({ query: "LLP" })).results;
  assert.ok(old);
  const proposal: Proposal = {
    scope: KYC,
    source: "Policy 4.2",
    changes: [
      { action: "replace", entry: old.id, version: old.version, text: "An LLP must provide its LLP agreement." },
    ],
    cases: [{ kind: "corrected", question: "LLP?", assert: [{ type: "icontains", value: "LLP agreement" }] }],
  };
  const card = await forBen.propose(proposal);
  assert.deepEqual("missing" in card && card.missing, []);
  assert.equal((await forBen.propose(proposal)).id, card.id);
});

test("a write whose reply is lost is made once", async () => {
  const replayed: (string | null)[] = [];
  const client = new Client({
    async fetch(url, init) {
      const response = await fetch(url, init);
      if (replayed.push(response.headers.get("Idempotent-Replayed")) === 1) throw new TypeError("fetch failed");
      return response;
    },
  });
  await client.write({ scope: "agent/bot", text: "The printer jams." });
  assert.deepEqual(replayed, [null, "true"]);
  assert.deepEqual(await texts(bot, "printer"), ["The printer jams."]);
});

test("the caller's own key holds across calls", async () => {
  const once = { idempotencyKey: "order-12" };
  assert.deepEqual(
    await bot.write({ text: "Lunch is at one." }, once),
    await bot.write({ text: "Lunch is at one." }, once),
  );
  await assert.rejects(bot.write({ text: "Lunch is at two." }, once), { code: "idempotency_key_reused" });
});

test("a refusal has its class, its code and the whole problem", async () => {
  await assert.rejects(bot.actingFor("otto").context(), Forbidden);
  await assert.rejects(new Client({ token: "wrong" }).me(), {
    name: "Forbidden",
    status: 401,
    message: /MEMGOV_TOKEN/,
  });
  await assert.rejects(bot.feedback({ manifest: crypto.randomUUID(), outcome: "good" }), NotFound);
  const error = await bot.recall({ query: "tea", limit: 0 }).catch((error: unknown) => error);
  assert.ok(error instanceof Invalid && error instanceof MemgovError);
  assert.deepEqual([error.status, error.code], [422, "invalid"]);
  assert.match(JSON.stringify(error.problem?.errors), /limit/);
});

test("the types refuse what the server refuses", async () => {
  // @ts-expect-error
  await assert.rejects(bot.recall({ query: "tea", top: 3 }), Invalid);
  // @ts-expect-error
  await assert.rejects(bot.recall({ query: "tea", where: { region: 5 } }), Invalid);
  // @ts-expect-error
  await assert.rejects(bot.write({ text: "Tea.", kind: "rumour" }), Invalid);
  // @ts-expect-error
  await assert.rejects(bot.feedback({ manifest: "", outcome: "fine" }), Invalid);
  // @ts-expect-error
  await assert.rejects(bot.propose({ scope: KYC, changes: [{ action: "retire" }] }), Invalid);
});

test("logging a client does not show its token", () => {
  assert.ok(!(inspect(bot, { showHidden: true, depth: 9 }) + JSON.stringify(bot)).includes(process.env.MEMGOV_TOKEN!));
});
