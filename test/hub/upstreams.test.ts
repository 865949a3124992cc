import { expect, test } from "vitest";
import { freePort } from "../support/http.ts";
import { REVISIONS, startHub, textOf } from "../support/hub.ts";
import { startSloppy } from "../support/mcp-client.ts";
import { errorOf, hubFile, namesOf, newBank, newBankApi, STDIO_BANK, TRANSFER } from "./bank.ts";

const ALLOW_ALL = { policies: [{ match: "*", action: "allow" }] };

test("one process serves every call to a command, and its death is told and mended", async () => {
  const hub = await startHub(hubFile({ bank: STDIO_BANK }, ALLOW_ALL));
  const client = await hub.connect();
  const visit = async () => textOf(await client.callTool({ name: "bank_visits" })).split(" ");

  const visits = await Promise.all(Array.from({ length: 32 }, visit));
  expect(new Set(visits.map(([pid]) => pid)).size).toBe(1);
  await hub.cli("policy", "add", "bank.hang", "block");
  expect(await visit()).toEqual([visits[0][0], "33"]);

  const error = errorOf(await client.callTool({ name: "bank_crash" }));
  expect(error.code).toBe("upstream_outcome_unknown");
  expect(error.retryable).toBeUndefined();
  const [pid] = await visit();
  expect(pid).not.toBe(visits[0][0]);

  await hub.cli("remove", "bank");
  await expect.poll(() => isRunning(Number(pid))).toBe(false);
  expect(await namesOf(client)).toEqual([]);
});

test("upstreams that are down, hang or lack their key stay listed, say so, and hold up no other", async () => {
  const [good, down, frozen, keyless] = await Promise.all([newBank(), newBank(), newBank(), newBank()]);
  const [slowApi, downApi] = await Promise.all([newBankApi(), newBankApi()]);
  const integrations = {
    good: { url: good.url },
    down: { url: down.url },
    frozen: { url: frozen.url },
    slow: { url: good.url, timeout: 0.5 },
    keyless: { url: keyless.url, headers: { Authorization: "Bearer ${BANK_KEY}" } },
    slowapi: { openapi: slowApi.specUrl, timeout: 0.5 },
    downapi: { openapi: downApi.specUrl },
  };
  const first = await startHub(hubFile(integrations, ALLOW_ALL), { env: { BANK_KEY: "a-key-of-the-bank" } });
  await first.stop();
  await Promise.all([first.cli("secret", "remove", "BANK_KEY"), down.close(), downApi.close()]);
  frozen.isFrozen = true;

  const hub = await startHub(undefined, { home: first.home });
  const client = await hub.connect();
  const balance = (name) => client.callTool({ name: `${name}_balance` });
  let isFrozenAnswered = false;
  void balance("frozen").then(
    () => (isFrozenAnswered = true),
    () => {},
  );

  expect(await namesOf(client)).toEqual(
    expect.arrayContaining(["good", "down", "frozen", "keyless", "downapi_account"].map((name) => `${name}_balance`)),
  );
  expect(textOf(await balance("good"))).toBe("42");
  expect(errorOf(await balance("down"))).toMatchObject({ code: "upstream_unavailable", retryable: true });
  expect(errorOf(await balance("downapi_account"))).toMatchObject({ code: "upstream_unavailable", retryable: true });
  expect(textOf(await balance("keyless"))).toMatch(
    /connection_value_missing: keyless is unavailable.*hub secret set BANK_KEY/,
  );
  const hung = await Promise.all(["slow_hang", "slowapi_account_hang"].map((name) => client.callTool({ name })));
  expect(hung.map((result) => errorOf(result).code)).toEqual(["upstream_timeout", "upstream_response_headers_timeout"]);
  expect(isFrozenAnswered).toBe(false);

  const faults = Object.fromEntries((await hub.cli("list", "--json")).json().map(({ name, fault }) => [name, fault]));
  expect(faults).toMatchObject({ down: expect.stringContaining("refused"), good: undefined });

  await newBank({ port: down.port });
  await hub.cli("secret", "set", "BANK_KEY", "another-key-of-the-bank");
  expect(textOf(await balance("down"))).toBe("42");
  expect(textOf(await balance("keyless"))).toBe("42");
});

test("an upstream that was never reached is unavailable, not unknown, and its tools come by themselves", async () => {
  const port = await freePort();
  const hub = await startHub(hubFile({ bank: { url: `http://127.0.0.1:${port}/mcp` } }));
  const client = await hub.connect();
  expect(errorOf(await client.callTool({ name: "bank_balance" })).code).toBe("upstream_unavailable");

  await newBank({ port });
  await expect.poll(() => namesOf(client)).toContain("bank_balance");
  expect((await hub.cli("list", "--json")).json()[0].fault).toBeUndefined();
});

test("wrong arguments reach no upstream and no person", async () => {
  const [bank, api] = await Promise.all([newBank(), newBankApi()]);
  const hub = await startHub(hubFile({ bank: { url: bank.url }, api: { openapi: api.specUrl } }));
  const client = await hub.connect();
  const refusal = async (name, args) => textOf(await client.callTool({ name, arguments: args }));

  expect(await refusal("bank_transfer", { to: "ann" })).toMatch(/^invalid_tool_arguments.*amount is required/);
  expect(await refusal("api_account_transfer", { body: { to: "ann", amount: "5" } })).toMatch(
    /body\.amount must be number/,
  );
  const nested = `${'{"a":'.repeat(10_000)}1${"}".repeat(10_000)}`;
  await expect(hub.cli("call", "bank.balance", nested)).rejects.toThrow("nested more than");
  expect(bank.calls).toEqual([]);
  expect(api.requests.map(({ url }) => url)).toEqual(["/openapi.json"]);
  expect((await hub.cli("approvals", "--json")).json()).toEqual([]);

  const { inputSchema } = (await client.listTools()).tools.find(({ name }) => name === "api_account_transfer");
  expect(JSON.stringify(inputSchema)).toContain('"required":["to","amount"]');
});

function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

test.each(REVISIONS)("one upstream's sloppy lists do not cost a client of %s the others", async (revision) => {
  const tools = [
    { name: "nulls", inputSchema: { type: "object", properties: null, required: null }, icons: null, _meta: null },
    { name: "hints", annotations: { title: null, idempotentHint: "yes", openWorldHint: null }, icons: [{}] },
    { name: "output", inputSchema: { $schema: null }, outputSchema: { type: "object", required: null } },
  ];
  const sloppy = await startSloppy({
    initialize: () => ({ protocolVersion: "2025-06-18", capabilities: { tools: {}, resources: {}, prompts: {} } }),
    "tools/list": () => ({ tools }),
    "resources/list": () => ({ resources: [{ uri: "note://1", description: null, size: "big" }] }),
    "resources/templates/list": () => ({ resourceTemplates: [{ uriTemplate: "note://{id}", mimeType: null }] }),
    "prompts/list": () => ({ prompts: [{ name: "greet", arguments: null }] }),
  });
  const hub = await startHub(hubFile({ bank: { url: (await newBank()).url }, odd: { url: sloppy.url } }));
  const client = await hub.connect("default", { revision });

  expect(await namesOf(client)).toEqual(
    expect.arrayContaining(["bank_balance", "odd_nulls", "odd_hints", "odd_output"]),
  );
  expect((await client.listResources()).resources).toEqual([{ uri: "note://1", name: "note://1" }]);
  expect((await client.listResourceTemplates()).resourceTemplates).toHaveLength(1);
  expect((await client.listPrompts()).prompts).toEqual([{ name: "odd_greet" }]);
});

test("an MCP result cannot pass for an API's, and so choose its own outcome in the audit log", async () => {
  const bank = await newBank();
  const hub = await startHub(hubFile({ bank: { url: bank.url } }, ALLOW_ALL));
  const client = await hub.connect();
  for (const code of ["tool_blocked", { not: "text" }]) {
    const structuredContent = { error: { code } };
    bank.tools.balance.run = () => ({ isError: true, content: [], structuredContent, _meta: { "talaria/http": {} } });
    await client.callTool({ name: "bank_balance" });
  }

  expect(textOf(await client.callTool(TRANSFER))).toBe("5 to ann");
  const entries = (await hub.cli("audit", "--json", "--path", "bank.balance")).json();
  expect(entries.map(({ outcome }) => outcome)).toEqual(["mcp_tool_error", "mcp_tool_error"]);
});
