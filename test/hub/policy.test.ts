import { describe, expect, test } from "vitest";
import { directNames } from "../../src/hub/modes/direct-names.ts";
import { pathMatcher } from "../../src/hub/paths.ts";
import { decide, fitsArguments, placed } from "../../src/hub/policy.ts";
import { Rates } from "../../src/hub/rates.ts";
import { textOf } from "../support/hub.ts";
import { bankHub, connectAnother, errorOf, namesOf, TRANSFER } from "./bank.ts";

test("a toolkit loosens the default but never a hub-wide rule, and shows nothing outside itself", async () => {
  const { bank, hub } = await bankHub({
    policies: [{ match: "bank.close*", action: "block" }],
    toolkits: {
      teller: { mode: "direct", exclude: ["bank.visits"], policies: [{ match: "*", action: "allow" }] },
      empty: { mode: "direct", include: [] },
    },
  });
  const [teller, empty, everything] = await Promise.all([hub.connect("teller"), hub.connect("empty"), hub.connect()]);

  expect(await namesOf(teller)).toEqual(["bank_balance", "bank_transfer", "bank_hang", "bank_leak"]);
  expect(await namesOf(empty)).toEqual([]);
  expect(errorOf(await teller.callTool({ name: "bank_close_account" }))).toMatchObject({
    code: "tool_blocked",
    message: "bank.close_account is blocked by hub-wide rule 1 (bank.close*).",
  });
  for (const name of ["bank_visits", "bank.visits", "bank.org.main.visits", "bank_visit"]) {
    expect(errorOf(await teller.callTool({ name }))).toMatchObject({
      code: "tool_not_found",
      details: { suggestions: [] },
    });
  }
  expect(errorOf(await everything.callTool(TRANSFER)).code).toBe("approval_required");
  expect(bank.calls).toEqual([]);

  expect(textOf(await teller.callTool(TRANSFER))).toBe("5 to ann");
  expect(textOf(await everything.callTool({ name: "bank_balance" }))).toBe("42");

  const explain = async (...words) => (await hub.cli("policy", "explain", ...words, "--toolkit", "teller")).stdout;
  const explanations = await Promise.all(
    ["bank.close_account", "bank.transfer", "bank.visits"].map((path) => explain(path)),
  );
  expect(explanations.map((text) => text.split("\n")[0])).toEqual([
    "bank.close_account: block, because hub-wide rule 1 (bank.close*) decides.",
    "bank.transfer: allow, because rule 1 of the toolkit teller (*) decides.",
    "bank.visits: block, because it is not in the toolkit teller.",
  ]);
});

test("rules look at arguments, and a rate counts each caller's calls that leave", async () => {
  const { bank, hub } = await bankHub({
    policies: [
      { match: "bank.transfer", rate: "2/hour" },
      { match: "bank.transfer", when: { to: "mallory*" }, action: "block" },
      { match: "bank.transfer", when: { to: ["ann", "bob"] }, action: "allow" },
    ],
  });
  const [first, second] = await Promise.all([hub.connect(), connectAnother(hub)]);
  const send = async (client, to, amount = 1) =>
    errorOf(await client.callTool({ name: "bank_transfer", arguments: { to, amount } }))?.code ?? "sent";

  expect(await send(first, "Mallory Ltd")).toBe("tool_blocked");
  expect(await send(first, "carol")).toBe("approval_required");
  expect(await send(first, "ann", "much")).toBe("invalid_tool_arguments");
  expect([await send(first, "ann"), await send(first, "bob"), await send(first, "ann")]).toEqual([
    "sent",
    "sent",
    "rate_limited",
  ]);
  expect(await send(second, "ann")).toBe("sent");
  expect(bank.calls).toHaveLength(3);
});

test("a running hub follows rules, toolkits and tokens that the command line changes", async () => {
  const { hub } = await bankHub();
  await hub.cli("toolkit", "create", "reader", "--include", "bank.balance,bank.visits", "--mode", "direct");
  const client = await hub.connect("reader");
  expect(await namesOf(client)).toEqual(["bank_balance", "bank_visits"]);

  await hub.cli("policy", "add", "bank.visits", "block");
  await expect.poll(() => client.heard.map(({ method }) => method)).toEqual(["notifications/tools/list_changed"]);
  expect(await namesOf(client)).toEqual(["bank_balance"]);

  await hub.cli("policy", "remove", "1");
  await hub.cli("toolkit", "set", "reader", "--exclude", "*.balance");
  await expect.poll(() => namesOf(client)).toEqual(["bank_visits"]);

  // A new toolkit of the same name inherits no token.
  await hub.cli("toolkit", "remove", "reader");
  await hub.cli("toolkit", "create", "reader", "--include", "*");
  await expect(hub.connect("reader")).rejects.toMatchObject({ status: 401 });
});

describe("rules", () => {
  test.each([
    [undefined, undefined, true, "allow"],
    [undefined, undefined, false, "ask"],
    [undefined, "allow", false, "allow"],
    ["ask", "allow", true, "ask"],
    ["block", "allow", true, "block"],
    ["allow", "block", true, "block"],
    ["allow", "ask", true, "ask"],
  ])("hub-wide %s and toolkit %s, read-only %s, give %s", (hubWide, own, readOnly, verdict) => {
    const rules = [...placed([{ match: "*", action: hubWide }]), ...placed([{ match: "*", action: own }], "kit")];
    expect(decide(rules, readOnly).verdict).toBe(verdict);
  });

  test.each([
    ["allow", { path: "/srv/*" }, { path: "/srv/notes" }, true],
    ["allow", { path: "/srv/*" }, { path: "/srv/../etc/passwd" }, false],
    ["allow", { path: "/srv/*" }, { path: ["/srv/a", "/etc/b"] }, false],
    ["allow", { path: "*" }, {}, false],
    ["allow", { "edits.kind": "add" }, { edits: [{ kind: "add" }, {}] }, false],
    ["allow", { a: 1, b: 2 }, { a: 1, b: 3 }, false],
    ["block", { path: "/etc/*" }, { path: "/srv/../etc/passwd" }, true],
    ["block", { path: "/etc/*" }, { path: ["/srv/a", "//ETC/b"] }, true],
    ["block", { path: "*" }, {}, false],
    ["block", { "body.force": true }, { body: { force: "true" } }, true],
    ["block", { "filter.name": "prod" }, { "filter.name": "prod" }, true],
    ["ask", { constructor: "*" }, {}, false],
  ])("%s when %j, given %j, fits: %s", (action, when, args, fits) => {
    expect(fitsArguments({ match: "*", action, when }, args)).toBe(fits);
  });

  test.each([
    ["docker.*prune*", "docker.images.imagePrune", true],
    ["echo.org.main.*", "echo.say", true],
    ["gh.*.*.issues.create", "gh.issues.create", true],
    ["files.read_*", "files2.read_all", false],
    ["files.read", "files.read_all", false],
  ])("%s matches %s: %s", (pattern, path, matches) => {
    expect(pathMatcher([pattern])([path])).toBe(matches);
  });

  test("a rate frees one call as each leaves its window", () => {
    let now = 0;
    const rates = new Rates(() => now);
    const waitAt = (time) => (
      (now = time),
      rates.take(placed([{ match: "*", rate: "2/minute" }]), { id: "a" })?.waitMs
    );
    expect([0, 30_000, 45_000, 60_000, 61_000].map(waitAt)).toEqual([undefined, undefined, 15_000, undefined, 29_000]);
  });
});

describe("direct names", () => {
  function namesFor(paths, prefix = true) {
    const tools = paths.map((path) => ({ path, integration: path.split(".")[0], name: path.replace(/^[^.]*\./, "") }));
    return Object.fromEntries([...directNames(tools, prefix)].map(([name, tool]) => [tool.path, name]));
  }

  test("are valid for models, unique, and the same in any order", () => {
    const paths = [
      "a.b_c",
      "a_b.c",
      "a.b.c",
      "a.é",
      "a.è",
      `a.${"x".repeat(90)}1`,
      `a.${"x".repeat(90)}2`,
      "a.plain",
      "1password.get",
    ];
    const names = namesFor(paths);
    expect(Object.keys(names)).toEqual(paths);
    for (const name of Object.values(names)) expect(name).toMatch(/^[A-Za-z_][\w-]{0,63}$/);
    expect(namesFor(paths.toReversed())).toEqual(names);
    expect(names["a.plain"]).toBe("a_plain");
  });

  test("without a prefix keep it only where they would clash", () => {
    expect(Object.values(namesFor(["a.search", "b.search", "b.read"], false))).toEqual([
      "a_search",
      "b_search",
      "read",
    ]);
  });
});
