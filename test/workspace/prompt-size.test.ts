import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { expect, test } from "vitest";
import { startAgent } from "../support/agent.ts";

const ONE_OF_EACH_TOOLSET =
  "clarify memory skill_view session_search cronjob read_file terminal delegate_task todo web_extract vision_analyze browser_navigate";

test("with every built-in tool on, the fixed prompt is at most 3,000 tokens", async () => {
  const agent = await startAgent(["Hello."], {
    // Nothing connects to the browser before it is used.
    config: ({ errands }) => ({ mcp_servers: {}, browser: { cdp_url: new URL(errands.url).origin } }),
  });
  await agent.say("Hello");
  const [{ body }] = agent.model.requests;
  const { tools, messages } = body;

  expect(tools.map((tool) => tool.function.name)).toEqual(expect.arrayContaining(ONE_OF_EACH_TOOLSET.split(" ")));
  expect(countTokens(messages[0].content) + countTokens(JSON.stringify(tools))).toBeLessThanOrEqual(3000);
});
