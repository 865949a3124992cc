import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { calls } from "../../fakes/model.ts";
import { startAgent } from "../../support/agent.ts";
import { freePort } from "../../support/http.ts";
import { child, isRunning, startUpstream } from "../../support/mcp-client.ts";

test("a gateway tells of a server that is down, takes it and a newly added one up, and leaves no child behind", async () => {
  const port = await freePort();
  const weather = { url: `http://127.0.0.1:${port}/mcp`, tools: { include: "echo" } };
  const script = ["No tools.", calls("mcp_weather_echo", { text: "sunny" }), "It is sunny."];
  const agent = await startAgent(script, { config: { mcp_servers: { weather } } });
  await expect.poll(agent.notices).toContain("weather is not available");
  expect(await agent.say("Weather?")).toBe("No tools.");
  expect(JSON.stringify(agent.model.requests[0].messages)).toContain("weather is not available");

  const upstream = await startUpstream({ port });
  await expect.poll(agent.notices).toContain("weather is back");
  expect(await agent.say("And now?")).toBe("It is sunny.");
  expect(upstream.state.calls).toEqual(["echo"]);

  agent.reconfigure({ mcp_servers: { weather, local: child("--stubborn", "--pids", "pids") } });
  await agent.process.waitFor(/connected\. server="local"/);
  expect(upstream.opened).toBe(1);
  expect(await agent.process.stop()).toBe(0);
  await expect.poll(() => isRunning(Number(readFileSync(join(agent.home, "pids"), "utf8")))).toBe(false);
});
