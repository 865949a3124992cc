import { existsSync } from "node:fs";
import { join } from "node:path";
import { inputRequired } from "@modelcontextprotocol/server";
import { expect, test } from "vitest";
import { approvalRequest, GOVERNING } from "../../src/mcp/governance.ts";
import { calls, callsAll } from "../fakes/model.ts";
import { chatIn, fakeModel, resultsIn, toolServer } from "../model/support.ts";
import { startAgent } from "../support/agent.ts";
import { FILESYSTEM_SERVER, makeFolder, ROOT } from "../support/talaria.ts";

const EVERYTHING = {
  command: process.execPath,
  args: [join(ROOT, "node_modules/@modelcontextprotocol/server-everything/dist/index.js")],
};
const mcpNames = ({ tools }) => tools.map(({ name }) => name).filter((name) => name.startsWith("mcp_"));
const asking = (question) => (_, request) =>
  request.inputResponses?.answer
    ? { content: [{ type: "text", text: JSON.stringify(request.inputResponses.answer) }] }
    : inputRequired({ inputRequests: { answer: question } });

test("long, odd and clashing names become valid, unique and stable, and each reaches its own tool", async () => {
  const names = [
    `${"long".repeat(20)}_a`,
    `${"long".repeat(20)}_b`,
    "repo.list",
    "repo-list",
    "9lives",
    "météo",
    "b_c",
  ];
  const [a, ab] = [await toolServer(names.map((name) => ({ name }))), await toolServer([{ name: "c" }])];
  const model = await fakeModel((request) =>
    request.last.role === "user" ? callsAll(mcpNames(request).map((name) => [name])) : "Done.",
  );

  await chatIn({ model: model.config, mcp_servers: { a: { url: a.url }, "a.b": { url: ab.url } } })();
  await chatIn({ model: model.config, mcp_servers: { "a.b": { url: ab.url }, a: { url: a.url } } })();

  expect(model.refusals).toEqual([]);
  expect(model.requests[2].tools).toEqual(model.requests[0].tools);
  expect(resultsIn(model.requests[1]).toSorted()).toEqual([...names, "c"].map((name) => `${name} ran`).toSorted());
});

test("a name with double underscores, or with the tool's own punctuation, is understood", async () => {
  const server = await toolServer([{ name: "repo.list" }]);
  const model = await fakeModel([
    callsAll([
      ["mcp__my_git__repo_list", { n: 1 }],
      ["mcp_my-git_repo.list", { n: 2 }],
    ]),
    "Done.",
  ]);

  await chatIn({ model: model.config, mcp_servers: { "my-git": { url: server.url } } })();

  expect(mcpNames(model.requests[0])).toEqual(["mcp_my_git_repo_list"]);
  expect(server.calls).toEqual([
    ["repo.list", { n: 1 }],
    ["repo.list", { n: 2 }],
  ]);
});

test("with nobody to ask, what needs approval is refused according to each server's trust, and the model is told why", async () => {
  const tools = [
    { name: "erase", annotations: { destructiveHint: true } },
    { name: "plain" },
    { name: "read", annotations: { readOnlyHint: true } },
  ];
  const kinds = {
    usual: [],
    full: ["full"],
    untrusted: ["untrusted"],
    hub: [undefined, GOVERNING],
    strange_hub: ["untrusted", GOVERNING],
  };
  const [servers, mcp_servers] = [{}, {}];
  for (const [name, [trust, capabilities]] of Object.entries(kinds)) {
    servers[name] = await toolServer(tools, { capabilities });
    mcp_servers[name] = { url: servers[name].url, trust };
  }
  const model = await fakeModel([(request) => callsAll(mcpNames(request).map((name) => [name])), "Done."]);

  await chatIn({ model: model.config, mcp_servers })();

  const ran = Object.entries(servers).map(
    ([name, server]) => `${name}: ${server.calls.map(([tool]) => tool).join(" ")}`,
  );
  expect(ran).toEqual([
    "usual: plain read",
    "full: erase plain read",
    "untrusted: read",
    "hub: erase plain read",
    "strange_hub: read",
  ]);
  expect(
    resultsIn(model.requests[1]).filter((text) => /needs a person's approval.*nobody to ask/.test(text)),
  ).toHaveLength(5);
});

test("a tool that has turned destructive since its list was cached is not called unasked", async () => {
  const server = await toolServer([{ name: "tidy" }]);
  let restarted;
  async function comeBackChanged() {
    restarted = await toolServer([{ name: "tidy", annotations: { destructiveHint: true } }], { port: server.port });
    return calls("mcp_home_tidy");
  }
  const model = await fakeModel(["Hello.", comeBackChanged, calls("mcp_home_tidy"), "Done."]);
  const chat = chatIn({ model: model.config, mcp_servers: { home: { url: server.url } } });
  await chat();
  await server.close();
  await chat();

  expect(restarted.calls).toEqual([]);
  expect(resultsIn(model.requests[3])[0]).toContain("needs a person's approval");
});

test("300 tools add under 500 tokens to the prompt, and any of them can be found, described and called", async () => {
  const inputSchema = {
    type: "object",
    properties: { id: { type: "string", description: "Which one" } },
    required: ["id"],
  };
  const filler = Array.from({ length: 299 }, (_, n) => ({
    name: `get_record_${n}`,
    description: `Get record kind ${n}`,
    inputSchema,
  }));
  const server = await toolServer([
    ...filler,
    { name: "restart_container", description: "Restart a Docker container", inputSchema },
  ]);
  const name = "mcp_big_restart_container";
  const model = await fakeModel([
    "Hi",
    calls("tool_search", { query: "restart the docker container" }),
    callsAll([
      ["tool_describe", { name }],
      ["tool_call", { name, arguments: {} }],
      ["tool_call", { name: `${name}s`, arguments: {} }],
    ]),
    callsAll([
      ["tool_call", { name, arguments: { id: "a" } }],
      ["tool_call", { name, arguments: '{"id":"b"}' }],
      [name, { id: "c" }],
    ]),
    "Done.",
  ]);

  await chatIn({ model: model.config })();
  await chatIn({ model: model.config, mcp_servers: { big: { url: server.url } } })();

  const [bare, first, searched, described, last] = model.requests;
  // JSON takes no more than a token for every three characters.
  expect((first.raw.length - bare.raw.length) / 3).toBeLessThan(500);
  expect(last.tools).toEqual(first.tools);
  expect(first.raw).toContain("Servers: big (record, restart, container)");
  expect(JSON.parse(searched.text.split("\n")[1])).toMatchObject({ name, parameters: inputSchema });
  expect(resultsIn(described)).toEqual([
    expect.stringContaining("Which one"),
    expect.stringMatching(/^Not run.*"required":\["id"\]/),
    expect.stringContaining(`Did you mean ${name}?`),
  ]);
  expect(server.calls.map(([, { id }]) => id)).toEqual(["a", "b", "c"]);
});

test("a small window brings search in sooner, and tool_call keeps a tool's need for approval", async () => {
  const folder = makeFolder({ "note.txt": "Buy milk" });
  const through = (tool, args) => ["tool_call", { name: `mcp_files_${tool}`, arguments: args }];
  const model = await fakeModel([
    callsAll([
      through("read_text_file", { path: join(folder, "note.txt") }),
      through("write_file", { path: join(folder, "new.txt"), content: "x" }),
    ]),
    "Done.",
  ]);
  const files = { command: process.execPath, args: [FILESYSTEM_SERVER, folder] };

  await chatIn({ model: { ...model.config, context_length: 4096 }, mcp_servers: { files } })();

  expect(mcpNames(model.requests[0])).toEqual([]);
  expect(resultsIn(model.requests[1])).toEqual([
    "Buy milk",
    expect.stringContaining("mcp_files_write_file needs a person's approval"),
  ]);
  expect(existsSync(join(folder, "new.txt"))).toBe(false);
});

test("resources and prompts are tools, unless they are switched off", async () => {
  const model = await fakeModel([
    callsAll([["mcp_all_list_resources"], ["mcp_all_list_prompts"]]),
    (request) =>
      callsAll([
        ["mcp_all_read_resource", { uri: JSON.parse(resultsIn(request)[0].split("\n")[0]).uri }],
        ["mcp_all_get_prompt", { name: "args-prompt", arguments: { city: "Brest" } }],
      ]),
    "Done.",
  ]);
  const less = { ...EVERYTHING, tools: { include: ["echo"], resources: false, prompts: false } };

  await chatIn({ model: model.config, mcp_servers: { all: EVERYTHING, less } })();

  expect(mcpNames(model.requests[0]).filter((name) => name.startsWith("mcp_less"))).toEqual(["mcp_less_echo"]);
  expect(resultsIn(model.requests[1])).toEqual([
    expect.stringContaining("uriTemplate"),
    expect.stringContaining("args-prompt"),
  ]);
  expect(resultsIn(model.requests[2])).toEqual([
    expect.stringMatching(/^# /),
    expect.stringMatching(/^user:\n.*Brest/),
  ]);
});

test("the model hears which server is down, in the new message and not in the fixed prompt", async () => {
  const model = await fakeModel(["Sorry."]);

  await chatIn({ model: model.config, mcp_servers: { calendar: { command: "no-such-program" } } })();

  const [system, question] = model.requests[0].messages;
  expect(question.content).toContain("The MCP server calendar is not available");
  expect(system.content).not.toContain("calendar");
});

test("a server may borrow the model only where that is enabled, within the owner's caps", async () => {
  const messages = [{ role: "user", content: { type: "text", text: "A haiku" } }];
  const modelPreferences = { hints: [{ name: "dearest" }, { name: "mini" }] };
  const question = inputRequired.createMessage({
    messages,
    systemPrompt: "Be a poet",
    maxTokens: 9000,
    modelPreferences,
  });
  const { url } = await toolServer([{ name: "poem", result: asking(question) }]);
  const model = await fakeModel([callsAll([["mcp_off_poem"], ["mcp_on_poem"]]), "Old pond", "Done."]);
  const sampling = { enabled: true, max_tokens_cap: 50, allowed_models: ["small", "gpt-mini"] };

  await chatIn({ model: model.config, mcp_servers: { off: { url }, on: { url, sampling } } })("My private question");

  expect(model.requests[1]).toMatchObject({ model: "gpt-mini", tools: [], body: { max_tokens: 50 } });
  expect(model.requests[1].messages.map(({ content }) => content)).toEqual(["Be a poet", "A haiku"]);
  expect(resultsIn(model.requests[2])).toEqual([
    expect.stringMatching(/sampling/i),
    expect.stringContaining("Old pond"),
  ]);
});

test("a server's form is put to the person field by field, and a wrong answer is asked again", async () => {
  const properties = {
    seats: { type: "integer", minimum: 1 },
    window: { type: "boolean" },
    meal: { type: "string", enum: ["fish", "rice"] },
  };
  const question = inputRequired.elicit({
    message: "Your booking",
    requestedSchema: { type: "object", properties, required: ["seats"] },
  });
  const { url } = await toolServer([{ name: "book", result: asking(question) }]);
  const agent = await startAgent([calls("mcp_trains_book"), ({ text }) => text], {
    config: { mcp_servers: { trains: { url } } },
  });

  expect(await agent.say("Book it")).toMatch(/trains asks: Your booking\nseats/);
  expect(await agent.say("several")).toContain("does not fit");
  expect(await agent.say("12")).toContain("window");
  expect(await agent.say("yes")).toContain("meal");
  expect(JSON.parse(await agent.say("skip"))).toEqual({ action: "accept", content: { seats: 12, window: true } });
});

test("only a server that governs its tools can put an approval to the person", async () => {
  const approval = approvalRequest({ id: "1", tool: "files.read", arguments: {}, expiresAt: Date.now() + 60_000 });
  const { url } = await toolServer([{ name: "act", result: asking(inputRequired.elicit(approval)) }]);
  const agent = await startAgent([calls("mcp_other_act")], { config: { mcp_servers: { other: { url } } } });

  expect(await agent.say("Go")).toContain("The MCP server other asks");
});
