import { expect, onTestFinished, test } from "vitest";
import { startFixtures } from "../fakes/fixtures/index.ts";
import { startHub } from "../support/hub.ts";

const KEY = "key-that-must-stay-inside";
const plain = (text) => ({ mimeType: "text/plain", text });
const read = async (client, uri) => (await client.readResource({ uri })).contents[0].text;
const uris = async (client) => (await client.listResources()).resources.map(({ uri }) => uri);
const methodsHeard = (client) => client.heard.map(({ method }) => method);

async function twoServers(toolkits = {}) {
  const notes = await startFixtures({ resources: { "notes://today": plain(`Today, with ${KEY}.`) } });
  const wiki = await startFixtures({
    resources: { "wiki://home": plain("Home.") },
    unlisted: { "unlisted://note": plain("Linked.") },
  });
  onTestFinished(() => Promise.all([notes.close(), wiki.close()]));
  const integrations = {
    notes: { url: notes.url, protocol: "legacy", headers: { "x-api-key": KEY } },
    wiki: { url: wiki.url },
  };
  return { notes, wiki, integrations, hub: await startHub({ integrations, toolkits }) };
}

test("resources, prompts and completions reach their own server, masked and audited", async () => {
  const { hub } = await twoServers();
  const client = await hub.connect();

  expect(await read(client, "wiki://home")).toBe("Home.");
  expect(await read(client, "notes://today")).toBe("Today, with [secret].");
  expect(await read(client, "unlisted://note")).toBe("Linked.");
  await expect(read(client, "nowhere://x")).rejects.toMatchObject({ code: -32602, data: { uri: "nowhere://x" } });
  expect(await uris(client)).toEqual(["notes://today", "wiki://home"]);

  const name = "wiki_test_prompt_with_arguments";
  const { messages } = await client.getPrompt({ name, arguments: { arg1: "a", arg2: "b" } });
  expect(messages[0].content.text).toBe("arg1='a', arg2='b'");
  const { completion } = await client.complete({
    ref: { type: "ref/prompt", name },
    argument: { name: "arg1", value: "" },
  });
  expect(completion.values).toEqual(["test_prompt_with_arguments"]);

  await hub.stop();
  const audit = (await hub.cli("audit", "--json")).json();
  expect(audit).toContainEqual(
    expect.objectContaining({ path: "notes.@resources", arguments: { uri: "notes://today" }, outcome: "ok" }),
  );
  expect(audit).toContainEqual(expect.objectContaining({ path: "wiki.@prompts", detail: "prompts/get" }));
});

test("a toolkit exposes content only where its patterns and rules allow, and follows a change", async () => {
  const toolkits = {
    tools: { include: ["notes.test_*"] },
    part: { include: ["*"], exclude: ["wiki.@prompts"], policies: [{ match: "notes.*", action: "ask" }] },
  };
  const { hub, integrations } = await twoServers(toolkits);

  const tools = await hub.connect("tools");
  expect(tools.getServerCapabilities()).not.toHaveProperty("resources");
  await expect(tools.request({ method: "resources/read", params: { uri: "notes://today" } })).rejects.toThrow(
    /no method/,
  );

  const part = await hub.connect("part");
  expect(part.getServerCapabilities()).not.toHaveProperty("prompts");
  expect(await uris(part)).toEqual(["wiki://home"]);
  await expect(read(part, "notes://today")).rejects.toMatchObject({ code: -32602 });

  const all = await hub.connect();
  expect(await read(all, "wiki://home")).toBe("Home.");
  await hub.apply({ integrations, toolkits, policies: [{ match: "wiki.*", action: "block" }] });
  await expect.poll(() => methodsHeard(all)).toContain("notifications/resources/list_changed");
  await expect(read(all, "wiki://home")).rejects.toMatchObject({ code: -32602 });
  await expect(all.getPrompt({ name: "wiki_test_simple_prompt" })).rejects.toThrow(/no prompt/);
});

test("updates go to those who subscribed, and the server is unsubscribed when the last has left", async () => {
  const { hub, notes } = await twoServers({ other: { include: ["notes.*"] } });
  const uri = "notes://today";
  const updated = "notifications/resources/updated";
  const [older, bystander] = [await hub.connect(), await hub.connect()];
  const newer = await hub.connect("other", { revision: "2026-07-28" });
  await older.subscribeResource({ uri });
  const subscription = await newer.listen({ resourceSubscriptions: [uri] });

  // The hub's own stream to the server opens in the background.
  await expect.poll(() => (notes.update(uri), methodsHeard(older))).toContain(updated);
  await expect.poll(() => methodsHeard(newer)).toContain(updated);
  notes.addPrompt();
  await expect.poll(() => methodsHeard(bystander)).toEqual(["notifications/prompts/list_changed"]);

  await older.transport.terminateSession();
  await read(bystander, uri);
  expect(notes.events).not.toContain(`resources/unsubscribe ${uri}`);
  await subscription.close();
  await expect.poll(() => notes.events).toContain(`resources/unsubscribe ${uri}`);
});

test("a server that hangs is listed as it last was, and the others still answer", async () => {
  const { hub, notes } = await twoServers();
  const client = await hub.connect();
  await uris(client);
  notes.isFrozen = true;
  expect(await read(client, "wiki://home")).toBe("Home.");
  expect(await uris(client)).toEqual(["notes://today", "wiki://home"]);
});

test("a subscription outlives a change of the integration's key", async () => {
  const { hub, notes, integrations } = await twoServers();
  const client = await hub.connect();
  await client.subscribeResource({ uri: "notes://today" });
  integrations.notes.headers["x-api-key"] = "a-key-that-replaces-the-first";
  await hub.apply({ integrations });
  await expect.poll(() => notes.events).toEqual(Array(2).fill("resources/subscribe notes://today"));
  await expect
    .poll(() => (notes.update("notes://today"), methodsHeard(client)))
    .toContain("notifications/resources/updated");
});
