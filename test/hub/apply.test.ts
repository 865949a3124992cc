import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { parseHubFile } from "../../src/hub/admin/hub-file.ts";
import { freePort } from "../support/http.ts";
import { startHub } from "../support/hub.ts";
import { FILESYSTEM_SERVER, makeFolder, ROOT, writeFiles } from "../support/talaria.ts";
import { newBank, newBankApi, newCli, STDIO_BANK } from "./bank.ts";

const exported = async (cli) => parse((await cli("export")).stdout);

test("apply indexes a file's integrations, from paths that count from that file", async () => {
  const api = await newBankApi();
  const source = `\uFEFFintegrations:
  files: { command: node, args: ["${FILESYSTEM_SERVER}", ./notes] }
  api: { openapi: ./bank.json, timeot: 5 }
  off: { command: no-such-program, enabled: false }
policies:
  - { match: "files.move*", action: Block }
toolkits:
  reader: { include: ["files.read_text*", "api.*", "flies.*"] }
`;
  const folder = makeFolder({
    "hub.yaml": source.replaceAll("\n", "\r\n"),
    "bank.json": JSON.stringify(api.spec),
    "notes/a.txt": "Hello.",
  });
  const cli = newCli();

  const applied = await cli("apply", join(folder, "hub.yaml"));
  expect(applied.code).toBe(0);
  expect(applied.stdout).toContain("api: 4 tools, 3 allowed, 1 will ask.");
  expect(applied.stdout).toMatch(/files: \d+ tools, \d+ allowed, 3 will ask, 1 blocked\./);
  expect(applied.stderr).toContain("hub.yaml:3: integrations.api.timeot: unknown key. Did you mean timeout?");
  expect(applied.stderr).toContain("The pattern flies.* matches no tool.");

  const [tools, described, called] = await Promise.all([
    cli("tools", "--toolkit", "reader", "--json"),
    cli("describe", "api.account.transfer"),
    cli("call", "tools.files.org.main.read_text_file", JSON.stringify({ path: join(folder, "notes/a.txt") })),
  ]);
  expect(Object.fromEntries(tools.json().map(({ path, policy }) => [path, policy]))).toEqual({
    "api.account.balance": "allow",
    "api.account.hang": "allow",
    "api.account.echo": "allow",
    "api.account.transfer": "ask",
    "files.read_text_file": "allow",
  });
  expect(described.stdout).toContain("amount: number");
  expect(called.json().content[0].text).toBe("Hello.");
});

test("apply removes only what an earlier apply created, and with --prune all else", async () => {
  const bank = await newBank();
  const cli = newCli();
  const [old, rule] = [
    { url: bank.url, headers: { "X-Key": "written-out" } },
    { match: "old.*", action: "ask" },
  ];
  await cli.apply({ integrations: { old }, policies: [rule], toolkits: { old: {}, default: { include: [] } } });
  await Promise.all([
    cli("add", "mine", bank.url),
    cli("policy", "add", "*.close*", "block"),
    cli("toolkit", "create", "mine", "--include", "mine.*"),
  ]);

  const file = { integrations: { bank: { url: bank.url } }, policies: [{ match: "bank.*", action: "allow" }] };
  expect((await cli.apply(file, "--json")).json().removed).toEqual(["integration old", "toolkit old"]);
  expect(await exported(cli)).toEqual({
    integrations: { bank: { url: bank.url }, mine: { url: bank.url } },
    policies: [{ match: "*.close*", action: "block" }, ...file.policies],
    toolkits: { mine: { include: ["mine.*"] } },
  });
  expect((await cli("secret", "--json")).json()).toEqual([]);

  await cli.apply(file, "--prune");
  expect(await exported(cli)).toEqual({ ...file, toolkits: {} });
});

test("what export writes, apply takes back unchanged", async () => {
  const bank = await newBank();
  const cli = newCli();
  await cli.apply({
    integrations: { bank: { url: bank.url, headers: { Authorization: "Bearer written-out" } } },
    policies: [{ match: "bank.transfer", when: { amount: [1, 2] }, action: "allow", rate: "5/day" }],
    toolkits: {
      kit: { include: [], exclude: ["a.*"], mode: "code", prefix: false, policies: [{ match: "*", action: "ask" }] },
    },
    audit: { keep_days: 7 },
  });
  const first = (await cli("export")).stdout;
  expect(first).not.toContain("written-out");
  expect((await cli.apply(first, "--prune")).code).toBe(0);
  expect((await cli("export")).stdout).toBe(first);
  expect(parse(first)).toMatchObject({ toolkits: { kit: { include: [], prefix: false } }, audit: { keep_days: 7 } });
  expect(bank.credentials.at(-1)).toBe("Bearer written-out");
});

test("a broken file changes nothing, and an integration that cannot be read fails the command but not the others", async () => {
  const [bank, gone] = await Promise.all([newBank(), newBank()]);
  const cli = newCli();
  const integrations = { bank: { url: bank.url }, gone: { url: gone.url } };
  await cli.apply({ integrations });
  expect((await cli.apply({ integrations: {}, policies: [{ match: "*", action: "alow" }] })).code).toBe(1);

  await gone.close();
  const applied = await cli.apply({ integrations: { ...integrations, typo: { command: "no-such-program" } } });
  expect(applied).toMatchObject({ code: 1, stdout: expect.stringContaining("bank: 6 tools") });
  expect(applied.stderr).toMatch(/error: typo: .*no-such-program/);
  expect(applied.stderr).toMatch(/error: gone: .*Its last known tools stay/);
  expect((await cli("tools", "gone", "--json")).json()).toHaveLength(6);
});

test("add tells a server, a description and a command apart, and keeps none that it cannot read", async () => {
  const [bank, api] = await Promise.all([newBank(), newBankApi()]);
  const cli = newCli();
  writeFiles(cli.home, {
    "bank.yaml": api.spec,
    "shop.graphql": "type Query { price: Int }\ntype Mutation { buy: Int }",
  });
  const added = await Promise.all([
    cli("add", "server", bank.url),
    cli("add", "url", api.specUrl),
    cli("add", "file", "bank.yaml"),
    cli("add", "shop", "shop.graphql", "--base-url", api.url),
    cli("add", "command", "--", STDIO_BANK.command, ...STDIO_BANK.args),
  ]);
  expect(added.map(({ stdout }) => stdout.trim())).toEqual([
    "server: 6 tools, 3 allowed, 3 will ask.",
    "url: 4 tools, 3 allowed, 1 will ask.",
    "file: 4 tools, 3 allowed, 1 will ask.",
    "shop: 2 tools, 1 allowed, 1 will ask.",
    "command: 7 tools, 3 allowed, 4 will ask.",
  ]);

  const port = await freePort();
  const refused = await Promise.all([
    cli("add", "down", `http://127.0.0.1:${port}/mcp`),
    cli("add", "absent", "absent.json"),
    cli("add", "server", api.specUrl),
    cli("add", "a.b", bank.url),
  ]);
  expect(refused.map(({ code }) => code)).toEqual([1, 1, 1, 2]);
  expect((await cli("list", "--json")).json().map(({ name }) => name)).toEqual([
    "command",
    "file",
    "server",
    "shop",
    "url",
  ]);
});

test("add sees that a server wants OAuth, and keeps it for its login", async () => {
  const other = await startHub({});
  const cli = newCli();
  expect(await cli("add", "other", other.urlOf())).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("talaria hub login other"),
  });
  expect((await exported(cli)).integrations).toEqual({ other: { url: other.urlOf(), auth: "oauth" } });
});

test("a toolkit that does not exist is an error wherever it is named", async () => {
  const cli = newCli();
  const commands = [["tools"], ["token", "create"], ["call", "a.b"], ["policy", "add", "*", "allow"], ["stdio"]];
  for (const result of await Promise.all(commands.map((words) => cli(...words, "--toolkit", "hermes")))) {
    expect(result).toMatchObject({
      code: 1,
      stdout: "",
      stderr: "Error: There is no toolkit hermes. The toolkits are: default.\n",
    });
  }
});

test.each([
  ["toolkits:\n  kit:\n    exlude: [a.*]", /:3: toolkits.kit.exlude: unknown key. Did you mean exclude/],
  ["policies:\n  - { match: a.*, action: allow, wen: { a: 1 } }", /:2: .*Did you mean when/],
  ["policies: []\npolicies: []", /:2: this key is given twice/],
  ["policies:\n  - { match: a.* }", /:2: .*needs an action or a rate/],
  ["policies:\n  - { match: a.*, rate: often }", /such as 10\/minute/],
  ["policies:\n  - { match: a.*, action: allow, when: {} }", /at least one argument/],
  ["policies:\n  - match: a.*\n    action: allow\n    when:\n", /:4: .*when/],
  ['policies:\n  - { match: a.*, action: block, when: { path: "${UNSET}/*" } }', /UNSET is not set/],
  ["integrations:\n  a.b: { command: x }", /:2: .*letters, digits/],
  ["integrations:\n  a: { uri: x }", /:2: .*one of preset, command, url, openapi and graphql/],
  ["integrations:\n  a: { command: x, timeout: soon }", /:2: integrations.a.timeout: expected a number/],
  ["# Nothing.\n", /the file is empty/],
  ["- a\n- b", /expected keys and values/],
])("the file %j is refused", (source, fault) => {
  expect(() => parseHubFile("hub.yaml", source, {})).toThrow(fault);
});

test("an include that was left empty holds nothing, and one that was left out holds everything", () => {
  const { toolkits } = parseHubFile(
    "hub.yaml",
    "toolkits:\n  a:\n    include:\n    # - x.*\n  b: { exclude: [x.*] }",
    {},
  );
  expect(toolkits.map(({ include }) => include)).toEqual([[], ["*"]]);
});

test("the manual's hub file is valid", () => {
  const [, source] = readFileSync(join(ROOT, "docs/hub.md"), "utf8").match(/```yaml\n(.*?)```/s);
  const file = parseHubFile("hub.md", source, { SHOP_TOKEN: "a-token" });
  expect(file).toMatchObject({ warnings: [], toolkits: [{ name: "agent" }] });
});
