import { expect, onTestFinished, test } from "vitest";
import { startErrands } from "../fakes/errands.ts";
import { startHub, textOf } from "../support/hub.ts";
import { makeFolder } from "../support/talaria.ts";

async function errandsFile(toolkits, more = {}) {
  const errands = await startErrands();
  onTestFinished(errands.close);
  return {
    errands,
    file: { ...more, integrations: { errands: { url: errands.url }, ...more.integrations }, toolkits },
  };
}

/** An API of `count` read-only operations, which is never called. */
function apiOf(count, description = "") {
  const operation = (n) => [`/things/${n}`, { get: { operationId: `thing${n}`, description, responses: {} } }];
  const paths = Object.fromEntries(Array.from({ length: count }, (_, n) => operation(n)));
  const folder = makeFolder({ "spec.yaml": { openapi: "3.0.3", info: { title: "Things", version: "1" }, paths } });
  return { openapi: `${folder}/spec.yaml`, base_url: "https://api.example.com" };
}

const caller = (client) => (name, args) => client.callTool({ name, arguments: args });

test("a model finds, reads and calls a tool under the policy", async () => {
  const { errands, file } = await errandsFile({ default: { include: ["*"], mode: "search" } });
  const call = caller(await (await startHub(file)).connect());

  const found = await call("search", { query: "looking up", limit: 1 });
  expect(found.structuredContent.items).toEqual([{ path: "errands.look", description: "Look something up" }]);
  expect(textOf(found)).toBe("errands.look: Look something up");
  expect(textOf(await call("describe", { path: "errands.look" }))).toContain("text?: string");
  expect(textOf(await call("call", { path: "errands.look", arguments: { text: "a" } }))).toBe("look done: a");
  expect(textOf(await call("call", { path: "errands.look", arguments: '{"text":"b"}' }))).toBe("look done: b");
  expect(textOf(await call("call", { path: "errands.erase" }))).toContain("approval_required");
  expect(errands.calls).toHaveLength(2);

  expect(textOf(await call("search", { query: "xylophone" }))).toContain("Integrations: errands.");
  expect(textOf(await call("search", { query: 7 }))).toContain("query must be a string");
  expect(textOf(await call("call", { path: "errands.look", arguments: [] }))).toContain("must be a JSON object");
  expect(textOf(await call("errands_look", {}))).toContain("Use one of: search, describe, call.");
});

test("a tool that is blocked or outside the toolkit cannot be found, suggested, described or called", async () => {
  const { errands, file } = await errandsFile({ default: { include: ["*"], mode: "search" } });
  const hub = await startHub(file);
  const call = caller(await hub.connect());
  const found = async (query) => (await call("search", { query })).structuredContent.items.map(({ path }) => path);
  expect(await found("errands")).toHaveLength(3);

  const toolkits = { default: { include: ["*"], exclude: ["errands.erase"], mode: "search" } };
  await hub.apply({ ...file, toolkits, policies: [{ match: "errands.send", action: "block" }] });

  await expect.poll(() => found("errands erase folder send letter")).toEqual(["errands.look"]);
  expect(await found("")).toEqual(["errands.look"]);
  for (const path of ["errands.erase", "errands.send", "errands.org.main.erase", "errands.eras", "errands.sent"]) {
    for (const name of ["describe", "call"]) {
      const result = await call(name, { path });
      expect(result.isError).toBe(true);
      expect(JSON.stringify(result)).not.toMatch(/Did you mean|letter|folder|"suggestions":\["/);
    }
  }
  expect((await hub.cli("search", "errands", "--json")).json()).toMatchObject([{ path: "errands.look" }]);
  expect(errands.calls).toEqual([]);
});

test("auto lists few small tools directly, and else a short fixed list with true annotations", async () => {
  const integrations = { many: apiOf(60), wordy: apiOf(40, "Many words. ".repeat(80)) };
  const { errands, file } = await errandsFile(
    {
      few: { include: ["errands.*"] },
      many: { include: ["many.*"] },
      wordy: { include: ["wordy.*"] },
      code: { include: ["*"], mode: "code" },
    },
    { integrations },
  );
  const hub = await startHub(file);
  async function listed(toolkit) {
    const { tools } = await (await hub.connect(toolkit)).listTools();
    expect(JSON.stringify(tools).length).toBeLessThan(1600);
    return Object.fromEntries(tools.map(({ name, annotations }) => [name, annotations.readOnlyHint === true]));
  }

  expect(await Promise.all(["few", "many", "wordy", "default", "code"].map(listed))).toEqual([
    { errands_look: true, errands_send: false, errands_erase: false },
    { search: true, describe: true, call: true, execute: true },
    { search: true, describe: true, call: true, execute: true },
    { search: true, describe: true, call: false, execute: false },
    { execute: false, resume: false, skills: true },
  ]);

  // There is no `resume` here, so a paused script goes on by the same `execute`.
  const call = caller(await hub.connect());
  const code = `await tools.errands.look({ text: "a" }); return (await tools.errands.erase({ text: "b" })).ok`;
  const { approvalId, resumePrompt } = (await call("execute", { code })).structuredContent;
  expect(resumePrompt).toContain("call execute with exactly the same code");
  await hub.cli("approvals", "approve", approvalId);
  expect((await call("execute", { code })).structuredContent.result).toBe(true);
  expect(errands.calls.map(({ name }) => name)).toEqual(["look", "erase"]);
});
