// What crosses the hub during a call, between stock clients and a stock server of either era.
import { once } from "node:events";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { describe, expect, onTestFinished, test } from "vitest";
import { startFixtures } from "../fakes/fixtures/index.ts";
import { connectClient, REVISIONS, startHub, textOf } from "../support/hub.ts";
import { BIN } from "../support/talaria.ts";

async function hubBefore(protocol, policies = []) {
  const fixtures = await startFixtures();
  onTestFinished(fixtures.close);
  const file = {
    integrations: { up: { url: fixtures.url, protocol, sampling: { enabled: true } } },
    policies,
    toolkits: { default: { mode: "direct", prefix: false } },
  };
  return { fixtures, file, hub: await startHub(file) };
}

function overStdio(hub, options) {
  const args = [BIN, "--home", hub.home, "hub", "stdio"];
  return connectClient(new StdioClientTransport({ command: process.execPath, args }), options);
}

const answers = {
  elicit: ({ message }) => ({ action: "accept", content: { username: message } }),
  sample: ({ messages }) => ({ role: "assistant", model: "echo", content: messages[0].content }),
};

test.each([
  { way: "HTTP", revision: "2025-11-25", protocol: "stateless" },
  { way: "HTTP", revision: "2026-07-28", protocol: "legacy" },
  { way: "stdio", revision: "2025-11-25", protocol: "legacy" },
  { way: "stdio", revision: "2026-07-28", protocol: "stateless" },
])(
  "progress, logs, questions, cancellation and new tools cross between a $revision client on $way and a $protocol server",
  async ({ way, revision, protocol }) => {
    const { hub, fixtures } = await hubBefore(protocol);
    const options = { revision, ...answers };
    const client = way === "HTTP" ? await hub.connect("default", options) : await overStdio(hub, options);
    const call = async (name, args, more) => textOf(await client.callTool({ name, arguments: args }, more));

    const steps = [];
    await call("test_tool_with_progress", {}, { onprogress: ({ progress }) => steps.push(progress) });
    expect(steps).toEqual([0, 50, 100]);

    await client.callTool({ name: "test_tool_with_logging", _meta: { "io.modelcontextprotocol/logLevel": "info" } });
    expect(client.heard.filter(({ method }) => method === "notifications/message")).toHaveLength(3);

    expect(await call("test_elicitation", { message: "Who?" })).toContain('"username":"Who?"');
    expect(await call("test_sampling", { prompt: "Say this." })).toContain("Say this.");

    const stop = new AbortController();
    const hanging = call("hang", {}, { signal: stop.signal }).catch(() => "stopped");
    await expect.poll(() => fixtures.events).toContain("hanging");
    stop.abort();
    expect(await hanging).toBe("stopped");
    await expect.poll(() => fixtures.events).toContain("cancelled");

    if (revision === "2026-07-28") await client.listen({ toolsListChanged: true });
    const before = (await client.listTools()).tools.length;
    fixtures.addTool();
    await expect.poll(() => client.heard.map(({ method }) => method)).toContain("notifications/tools/list_changed");
    expect((await client.listTools()).tools).toHaveLength(before + 1);
  },
);

test("clients of older revisions get their own revision, and only content that it knows", async () => {
  const { hub } = await hubBefore("stateless");
  const seen = {};
  for (const revision of ["2024-11-05", "2025-03-26", "2025-06-18"]) {
    const client = await hub.connect("default", { revision });
    const typeFrom = async (name) => (await client.callTool({ name })).content[0].type;
    seen[client.getNegotiatedProtocolVersion()] = [await typeFrom("test_audio_content"), await typeFrom("link")];
  }
  expect(seen).toEqual({
    "2024-11-05": ["resource", "text"],
    "2025-03-26": ["audio", "text"],
    "2025-06-18": ["audio", "resource_link"],
  });
});

describe.each(REVISIONS)("a client of %s", (revision) => {
  const ASK = [{ match: "up.echo", action: "ask" }];
  const ECHO = { name: "echo", arguments: { text: "hello" } };

  test("is asked only if it can be, and a question settled elsewhere no longer holds the call", async () => {
    const { hub } = await hubBefore("stateless", ASK);
    const mute = await hub.connect("default", { revision });
    expect(textOf(await mute.callTool(ECHO))).toContain("approval_required");

    async function elicit({ _meta }, signal) {
      const withdrawn = once(signal, "abort");
      await hub.cli("approvals", "approve", _meta["talaria/approval"].id);
      // Nothing can reach a stateless client between two rounds, so it has to come back.
      if (revision !== "2026-07-28") await withdrawn;
      hasEnded = true;
      return { action: "cancel" };
    }
    let hasEnded = false;
    const client = await hub.connect("default", { revision, elicit });
    expect(textOf(await client.callTool(ECHO))).toBe("hello");
    await expect.poll(() => hasEnded).toBe(true);
  });
});

test("a stateless client's answer to an approval counts after the hub has restarted", async () => {
  const { hub, file } = await hubBefore("stateless", [{ match: "up.echo", action: "ask" }]);
  let asked = 0;
  async function elicit() {
    asked++;
    await hub.stop();
    await startHub(file, { home: hub.home, port: hub.port });
    return { action: "accept", content: { decision: "once" } };
  }
  const client = await hub.connect("default", { revision: "2026-07-28", elicit });
  expect(textOf(await client.callTool({ name: "echo", arguments: { text: "hello" } }))).toBe("hello");
  expect(asked).toBe(1);
});
