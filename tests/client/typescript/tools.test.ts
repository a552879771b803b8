import assert from "node:assert/strict";
import { test } from "node:test";

import { type ToolSet, generateText, stepCountIs } from "ai";
import { Client } from "memgov-client";
import { memgovTools } from "memgov-client/ai";

import { calling } from "./model.js";

const bot = new Client().actingFor("ben");
const scribe = new Client({ token: process.env.SCRIBE_TOKEN }).actingFor("ben"); // it may act for asha too

/** Returns what the model is told when it makes this call. */
async function call(tools: ToolSet, name: string, input: unknown): Promise<any> {
  const model = calling(name, input);
  await generateText({ model, tools, prompt: "Hello.", stopWhen: stepCountIs(2) });
  const told = model.doGenerateCalls[1]?.prompt.at(-1)?.content[0];
  assert.ok(typeof told === "object" && told.type === "tool-result" && "value" in told.output);
  return told.output.value;
}

test("the model reads the user's memory, within what the application fixed", async () => {
  const { results } = await call(memgovTools(bot), "recall", { query: "tea" });
  assert.deepEqual(
    results.map((hit: any) => hit.text),
    ["Ben likes mint tea."],
  );
  assert.match((await call(memgovTools(bot), "context", {})).text, /mint tea/);
  const narrow = memgovTools(bot, { read: { scopes: ["workflow/kyc"] } });
  assert.deepEqual((await call(narrow, "recall", { query: "tea" })).results, []);
});

test("no argument names another user, token or scope", async () => {
  const tools = memgovTools(scribe, { writeScope: "user/ben" });
  for (const more of [{ onBehalfOf: "asha" }, { token: "other" }, { scope: "user/asha" }, { scopes: ["user/asha"] }]) {
    assert.match(await call(tools, "recall", { query: "tea", ...more }), /takes only: query\./);
    assert.match(await call(tools, "remember", { text: "I like coffee.", ...more }), /takes only: text, source\./);
  }
  const proposal = { scope: "user/asha", text: "I like coffee.", source: "Me", question: "Drink?", expected: "coffee" };
  assert.match(await call(tools, "propose", proposal), /you may not read it/);
});

test("remember is offered only with a scope, and says whether it is live", async () => {
  assert.deepEqual(Object.keys(memgovTools(bot)), ["context", "recall", "correct", "propose"]);
  const own = memgovTools(scribe, { writeScope: "user/ben" });
  assert.equal((await call(own, "remember", { text: "Ben cycles to work." })).status, "live");
  const [hit] = (await call(own, "recall", { query: "cycles" })).results;
  assert.deepEqual([hit.scope, hit.unreviewed, "flagged" in hit], ["user/ben", true, false]);

  const reviewed = await call(memgovTools(bot, { writeScope: "workflow/kyc" }), "remember", {
    text: "Trusts need a deed.",
  });
  assert.deepEqual([reviewed.status, reviewed.card.state], ["pending", "incomplete"]);
});

test("the model passes on a correction and proposes an entry", async () => {
  const tools = memgovTools(bot);
  const { manifest } = await call(tools, "recall", { query: "LLP" });
  assert.equal((await call(tools, "correct", { text: "No, it is the LLP agreement.", manifest })).state, "received");
  const text = "An LLP must provide its LLP agreement.";
  const proposal = { scope: "workflow/kyc", text, source: "Policy 4.2", question: "LLP?", expected: "LLP agreement" };
  const card = await call(tools, "propose", proposal);
  assert.deepEqual(card.missing, []);
  assert.equal((await call(tools, "propose", proposal)).id, card.id);
});

test("the model is told what is wrong with its arguments", async () => {
  assert.match(await call(memgovTools(bot), "recall", {}), /also needs: query/);
  assert.match(await call(memgovTools(bot), "recall", null), /also needs: query/);
  assert.match(await call(memgovTools(bot), "recall", { query: 5 }), /query/);
});
