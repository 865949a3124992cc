import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { expect, test } from "vitest";
import { startAgent } from "../support/agent.ts";

const WORKSPACE = ["read_file", "write_file", "patch", "search_files", "terminal", "process", "delegate_task", "todo"];

test("with every built-in tool on, the fixed prompt is at most 3,000 tokens", async () => {
  const agent = await startAgent(["Hello."], {
    // Nothing connects to the browser before it is used.
    config: ({ errands }) => ({ mcp_servers: {}, browser: { cdp_url: new URL(errands.url).origin } }),
  });
  await agent.say("Hello");
  const [{ body }] = agent.model.requests;
  const { tools, messages } = body;
  const sizeOf = (schemas) => countTokens(JSON.stringify(schemas));

  expect(tools.map((tool) => tool.function.name)).toEqual(expect.arrayContaining([...WORKSPACE]));
  expect(countTokens(messages[0].content) + sizeOf(tools)).toBeLessThanOrEqual(3000);
});
