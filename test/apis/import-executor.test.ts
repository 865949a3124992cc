import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { translateRules } from "../../src/hub/executor/rules.ts";
import { decide, placed, Policy } from "../../src/hub/policy.ts";
import { EXECUTOR_KEY, executorVerdict, rulesOf, startExecutor } from "../fakes/executor.ts";
import { specOf, startApi } from "../support/api.ts";
import { FILESYSTEM_SERVER, makeFolder, ROOT, run } from "../support/talaria.ts";

const operation = (operationId) => ({ operationId, tags: ["pets"] });
const PETS = specOf({
  "/pets": { get: operation("list"), post: operation("add"), put: operation("edit"), delete: operation("drop") },
});

async function setUp(stateFor) {
  const api = await startApi({ "/spec.json": PETS });
  const rest = { slug: "rest", kind: "openapi", config: { sourceUrl: `${api.url}/spec.json`, baseUrl: api.url } };
  const state = { integrations: [rest], connections: [{ integration: "rest" }], ...stateFor(rest, api) };
  const executor = await startExecutor(state);
  onTestFinished(executor.close);
  const home = makeFolder();
  const hub = (...words) => run(home, ["hub", ...words]);
  return {
    api,
    state,
    home,
    hub,
    importIt: (key = EXECUTOR_KEY) =>
      run(home, ["import", "executor", `${executor.url}/mcp`], { env: { EXECUTOR_API_KEY: key } }),
    exported: async () => parse((await hub("export")).stdout),
    /** Blocked tools may be listed or not. */
    callable: async (toolkit = "default") => {
      const tools = (await hub("tools", "--toolkit", toolkit, "--json")).json();
      return Object.fromEntries(
        tools.filter(({ policy }) => policy !== "block").map(({ path, policy }) => [path, policy]),
      );
    },
  };
}

test("carries integrations over, and lists the secrets and logins to enter again", async () => {
  const key = {
    slug: "key",
    kind: "apikey",
    placements: [{ carrier: "header", name: "Authorization", prefix: "Bearer " }],
  };
  const { importIt, exported, api, hub, home } = await setUp((rest, { url }) => ({
    integrations: [
      {
        ...rest,
        config: { ...rest.config, headers: { "X-Static-Key": "static-0123456789" }, authenticationTemplate: [key] },
      },
      {
        slug: "docs",
        kind: "mcp",
        config: { endpoint: `${url}/mcp`, authenticationTemplate: [{ slug: "oauth2", kind: "oauth2" }] },
      },
      { slug: "shop", kind: "graphql", config: { endpoint: `${url}/graphql`, authenticationTemplate: [key] } },
      { slug: "pasted", kind: "openapi", config: { baseUrl: url } },
      { slug: "mail", kind: "google" },
    ],
    connections: [
      { integration: "rest", template: "key" },
      { integration: "docs", template: "oauth2", oauthClient: "auto", oauthScope: "read" },
      { integration: "shop", template: "key" },
      { integration: "shop", template: "key", owner: "user" },
      { integration: "pasted" },
      { integration: "mail" },
    ],
    clients: [
      {
        owner: "org",
        slug: "auto",
        clientId: "c",
        grant: "authorization_code",
        authorizationUrl: url,
        tokenUrl: url,
        origin: { kind: "dynamic_client_registration" },
      },
    ],
    rules: [["pasted.*", "block"]],
  }));
  api.routes["/mcp"] = (response) => response.writeHead(401, { "www-authenticate": "Bearer" }).end();
  const { stdout, stderr } = await importIt();
  expect(stdout).toContain("talaria hub secret set IMPORTED_REST_TOKEN\n");
  expect(stdout).toContain("talaria hub login docs\n");
  expect(stderr).toMatch(/mail is left out.*\n.*pasted is left out/);
  const file = await exported();
  expect(Object.keys(file.integrations).sort()).toEqual(["docs", "rest", "shop-main", "shop-user-main"]);
  expect(file.integrations.docs).toEqual({ url: `${api.url}/mcp`, auth: "oauth", oauth: { scope: "read" } });
  expect(file.policies).toEqual([{ match: "pasted.*", action: "block" }]);
  expect(JSON.stringify(file)).not.toContain("static-0123456789");

  await run(home, ["hub", "secret", "set", "IMPORTED_REST_TOKEN"], { input: "entered-again" });
  await hub("call", "rest.org.main.pets.list");
  expect(api.last().headers).toMatchObject({
    authorization: "Bearer entered-again",
    "x-static-key": "static-0123456789",
  });
});

test("toolkits keep their tools and gain no approval from the other rules", async () => {
  const { importIt, callable, exported } = await setUp(() => ({
    rules: [
      ["rest.org.main.pets.drop", "block"],
      ["rest.*", "approve"],
    ],
    toolkits: [
      { slug: "hermes", patterns: ["rest.org.main.*"], rules: [["rest.org.main.pets.add", "approve"]] },
      { slug: "older", rules: [["rest.org.main.*", "approve"]] },
      { slug: "default", patterns: ["rest.org.other.*"] },
    ],
  }));
  expect((await importIt()).code).toBe(0);
  expect(await callable()).toEqual({ "rest.pets.list": "allow", "rest.pets.add": "allow", "rest.pets.edit": "allow" });
  expect(await callable("hermes")).toEqual({
    "rest.pets.list": "allow",
    "rest.pets.add": "allow",
    "rest.pets.edit": "ask",
  });
  expect(await callable("older")).toEqual({
    "rest.pets.list": "allow",
    "rest.pets.add": "ask",
    "rest.pets.edit": "ask",
  });
  expect(await callable("default-org")).toEqual({});
  expect((await exported()).toolkits.hermes.mode).toBe("code");
});

test("an exception stays one, and a shared toolkit gets no personal connection", async () => {
  const { importIt, callable } = await setUp(() => ({
    connections: [{ integration: "rest" }, { integration: "rest", owner: "user", name: "me" }],
    rules: [
      ["rest.*.*.pets.list", "approve"],
      ["rest.org.*.pets.add", "approve"],
      ["*", "block"],
    ],
    toolkits: [{ slug: "team", patterns: ["rest.*"] }],
    tools: [
      { address: "tools.rest.org.main.pets.list" },
      { address: "tools.rest.org.main.pets.add", requiresApproval: true },
    ],
  }));
  await importIt();
  expect(await callable()).toEqual({
    "rest-main.pets.list": "allow",
    "rest-main.pets.add": "allow",
    "rest-user-me.pets.list": "allow",
  });
  expect(await callable("team")).toEqual({ "rest-main.pets.list": "allow", "rest-main.pets.add": "ask" });
});

test("a rule reaches an MCP tool that Executor spells differently", async () => {
  const args = [FILESYSTEM_SERVER.replace("server-filesystem", "server-everything"), "stdio"];
  const { importIt, callable } = await setUp(() => ({
    integrations: [
      { slug: "all", kind: "mcp", config: { transport: "stdio", command: process.execPath, args, cwd: ROOT } },
    ],
    connections: [{ integration: "all" }],
    rules: [
      ["all.org.main.get_env", "block"],
      ["*", "approve"],
    ],
  }));
  await importIt();
  const tools = await callable();
  expect([tools["all.get-sum"], tools["all.get-env"]]).toEqual(["allow", undefined]);
});

test("a second run changes nothing, and a later one only tightens", async () => {
  const { importIt, exported, callable, state } = await setUp(() => ({
    rules: [
      ["rest.org.main.pets.add", "approve"],
      ["rest.org.main.pets.list", "approve"],
      ["rest.*", "require_approval"],
    ],
    toolkits: [{ slug: "hermes", patterns: ["rest.org.main.*"] }],
  }));
  await importIt();
  const first = await exported();
  expect((await importIt()).stdout).toContain("Added integrations: none.");
  expect(await exported()).toEqual(first);
  state.rules = [["rest.org.main.pets.add", "block"], ["rest.org.main.pets.drop", "approve"], ...state.rules.slice(1)];
  await importIt();
  expect(await callable()).toEqual({ "rest.pets.list": "allow", "rest.pets.edit": "ask", "rest.pets.drop": "ask" });
});

test("imports nothing if the key is refused or a rule cannot be read", async () => {
  const { importIt, hub, state } = await setUp(() => ({ rules: [["rest.*", "quarantine"]] }));
  expect((await importIt("")).code).toBe(2);
  expect((await importIt("wrong-key")).stderr).toContain("refused the API key");
  expect((await importIt()).stderr).toContain("/api/policies in a form that is not known");
  Object.assign(state, { rules: [], toolkits: [], failing: "/api/toolkits" });
  expect((await importIt()).stderr).toContain("HTTP 500");
  expect((await hub("list", "--json")).json()).toEqual([]);
});

test("no set of rules is looser in translation, and one without inner wildcards means the same", () => {
  const word = fc.constantFrom("a", "b", "user");
  const tail = fc.array(fc.oneof(word, fc.constant("*")), { maxLength: 3 });
  const head = fc.constantFrom("x", "x.*", "x.org.main", "x.*.*", "x.*.main", "x.user.main", "y.org.main");
  const pattern = fc.oneof(
    fc.constant("*"),
    fc.tuple(head, tail).map((parts) => parts.flat().join(".")),
  );
  const actions = ["approve", "require_approval", "block"];
  const rules = fc.array(fc.tuple(pattern, fc.constantFrom(...actions), fc.constantFrom("org", "user")), {
    maxLength: 6,
  });
  const connection = { integration: "x", owner: "org", name: "main" };
  const property = fc.property(rules.map(rulesOf), fc.array(word, { minLength: 1, maxLength: 3 }), (theirs, words) => {
    const notes = [];
    const kind = words.length === 1 ? "mcp" : "openapi";
    const policy = new Policy(placed(translateRules(theirs, { name: "x", kind, connection }, notes)));
    const { rule } = decide(policy.rulesFor([`x.${words.join(".")}`]), false);
    const before = actions.indexOf(executorVerdict(theirs, `x.org.main.${words.join(".")}`));
    const after = ["allow", "ask", "block"].indexOf(rule?.action);
    // With no rule, -1, the default decides: it may be anything short of a block.
    if (notes.length === 0) return after === before;
    return before === -1 ? after !== 0 : before === 0 || after >= before;
  });
  expect(() => fc.assert(property, { seed: 11, numRuns: 20_000 })).not.toThrow();
});
