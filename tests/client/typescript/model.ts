import { MockLanguageModelV3 } from "ai/test";

const usage = {
  inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 1, text: 1, reasoning: 0 },
};

/** The SDK's mock model. It calls one tool, and then answers with the first text in the tool's result. */
export function calling(toolName: string, input: unknown) {
  return new MockLanguageModelV3({
    doGenerate: async ({ prompt }) => {
      const last = prompt.at(-1);
      if (last?.role !== "tool") {
        const content = [{ type: "tool-call" as const, toolCallId: "1", toolName, input: JSON.stringify(input) }];
        return { content, finishReason: { unified: "tool-calls", raw: undefined }, usage, warnings: [] };
      }
      const text = `I recall: ${/"text":"(.*?)"/.exec(JSON.stringify(last.content))?.[1]}`;
      return {
        content: [{ type: "text", text }],
        finishReason: { unified: "stop", raw: undefined },
        usage,
        warnings: [],
      };
    },
  });
}

export const model = calling("recall", { query: "exports" });
