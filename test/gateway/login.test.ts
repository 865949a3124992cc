import { expect, onTestFinished, test } from "vitest";
import { startOAuthService } from "../fakes/oauth.ts";
import { startAgent } from "../support/agent.ts";
import { newBrowser } from "../support/browser.ts";

test("a missing login is announced once, and is renewed from Discord by a pasted address", async () => {
  const service = await startOAuthService();
  onTestFinished(service.close);
  const agent = await startAgent([], { config: { mcp_servers: { notes: { url: service.url, auth: "oauth" } } } });
  await expect.poll(agent.notices).toContain("/login notes");
  await agent.restart("SIGTERM");

  const [, link] = /<(http\S+)>/.exec(await agent.say("/login notes"));
  const { url: address } = await newBrowser({ stopAt: /\/callback\?/ }).open(link);
  expect(await agent.say(address)).toBe("Logged in to notes.");
  await expect.poll(agent.notices).toContain("notes is back");
  expect(agent.notices().split("needs a login")).toHaveLength(2);
  expect(agent.model.requests).toEqual([]);
});
