import { setTimeout as delay } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { TOOL_NAMES } from "../../fakes/mcp-upstream.ts";
import { caller, child, connect, jsonOf, startUpstream, textOf, toolNames } from "../../support/mcp-client.ts";

const SERVERS = [
  { way: "stdio", revision: "2025-11-25", settings: async () => child() },
  { way: "stdio", revision: "2026-07-28", settings: async () => child("--stateless") },
  { way: "HTTP", revision: "2025-11-25", settings: async () => ({ url: (await startUpstream()).url }) },
  {
    way: "HTTP",
    revision: "2026-07-28",
    settings: async () => ({ url: (await startUpstream({ stateless: true })).url }),
  },
];

const accept = (name) => ({ action: "accept", content: { name } });

describe.each(SERVERS)("over $way on $revision", ({ revision, settings }) => {
  test("finds the revision, lists every page, calls, reads and hears of changes", async () => {
    const connection = connect(await settings());
    const heard = [];
    await connection.refresh();
    connection.onNotification((notification) => heard.push(notification));
    expect(connection.revision).toBe(revision);
    expect(toolNames(connection)).toEqual(TOOL_NAMES);

    expect(await connection.callTool("echo", { text: "é\n😀" }, caller())).toEqual({
      content: [{ type: "text", text: "é\n😀" }],
    });
    expect((await textOf(connection, "large", { bytes: 5_100_000, letter: "€" })) === "€".repeat(1_700_000)).toBe(true);
    await expect(textOf(connection, "refuse")).rejects.toMatchObject({ number: -32602, data: { city: "Atlantis" } });
    const { contents } = await connection.request("resources/read", { uri: "note://é" }, caller());
    expect(contents).toEqual([{ uri: "note://é", text: "A note." }]);

    const before = connection.tools();
    await connection.refresh();
    expect(connection.tools()).toBe(before);
    await textOf(connection, "add", { name: "forecast" });
    await expect.poll(() => toolNames(connection)).toContain("forecast");
    expect(heard).toEqual([{ method: "notifications/tools/list_changed" }]);

    await connection.request("resources/subscribe", { uri: "note://1" }, caller());
    await expect
      .poll(() => textOf(connection, "touch", { uri: "note://1" }).then(() => heard))
      .toContainEqual({ method: "notifications/resources/updated", params: { uri: "note://1" } });
  });

  test("brings questions, log messages and cancellation to the right side", async () => {
    const connection = connect({ ...(await settings()), sampling: { enabled: true, max_tokens_cap: 50, max_rpm: 1 } });
    const elicit = async ({ message }) => accept(`Answer to ${message}`);
    expect(await jsonOf(connection, "ask", { text: "Who?" }, { elicit })).toEqual({
      action: "accept",
      content: { name: "Answer to Who?", size: 3 },
    });

    const sample = async ({ maxTokens }) => ({
      role: "assistant",
      model: "m",
      content: { type: "text", text: `${maxTokens} tokens` },
    });
    expect(await textOf(connection, "sample", { text: "Hello" }, { sample })).toContain("50 tokens");
    expect(await textOf(connection, "sample", { text: "Again" }, { sample }).catch(String)).toContain(
      "1 times a minute",
    );

    const logged = [];
    await textOf(connection, "log", { text: "Fetching" }, { log: (entry) => logged.push(entry.data) });
    expect(logged).toEqual(["Fetching"]);

    const stop = new AbortController();
    const context = { signal: stop.signal, progress: () => stop.abort(new Error("Stopped by the user")) };
    await expect(textOf(connection, "work", { steps: 1000, stepMs: 20 }, context)).rejects.toThrow(
      "Stopped by the user",
    );
    await expect.poll(async () => (await jsonOf(connection, "about")).cancelled).toBeGreaterThan(0);
  });

  test("never shows one caller the question of another", async () => {
    const connection = connect(await settings());
    const seen = [];
    const ask = (name) =>
      textOf(
        connection,
        "ask",
        { text: name },
        { elicit: async ({ message }) => (seen.push([name, message]), accept(name)) },
      ).catch(String);
    const names = ["ann", "bob", "cy"];
    await Promise.all(names.map(ask));
    // Where the first round could not be told apart, the calls now take turns.
    const answers = await Promise.all(names.map(ask));
    expect(answers.map((answer) => JSON.parse(answer).content.name)).toEqual(names);
    expect(seen.filter(([name, message]) => name !== message)).toEqual([]);
  });
});

describe("the time that a call may take", () => {
  test("starts anew with each report of progress, up to a cap", async () => {
    const { url } = await startUpstream();
    const connection = connect({ url, timeout: 1, max_timeout: 2.5 });
    const reports = [];
    const [reporting, silent, endless] = await Promise.allSettled([
      textOf(connection, "work", { steps: 12, stepMs: 100 }, { progress: (report) => reports.push(report) }),
      textOf(connection, "work", { steps: 1000, stepMs: 100, quiet: true }),
      textOf(connection, "work", { steps: 1000, stepMs: 100 }),
    ]);
    expect(reporting.status).toBe("fulfilled");
    expect(reports.at(-1)).toEqual({ progress: 12, total: 12 });
    expect(silent.reason).toMatchObject({ code: "timeout", hint: "If it needs longer, raise its timeout." });
    expect(endless.reason).toMatchObject({ code: "timeout", hint: "If it needs longer, raise its max_timeout." });
  });

  test.each([false, true])("does not run while a person thinks (stateless: %s)", async (stateless) => {
    const connection = connect({ url: (await startUpstream({ stateless })).url, timeout: 1, max_timeout: 1 });
    const elicit = () => delay(1200, accept("late"));
    expect(await textOf(connection, "ask", { text: "Who?" }, { elicit })).toContain("late");
  });

  test("withdraws a question that nobody answers", async () => {
    const connection = connect({ url: (await startUpstream()).url, elicitation: { timeout: 0.05 } });
    let asked;
    const elicit = (_request, options) => new Promise(() => (asked = options));
    expect(await jsonOf(connection, "ask", { text: "Who?" }, { elicit })).toEqual({ action: "cancel" });
    expect(asked.signal.aborted).toBe(true);
  });
});

test.each([false, true])("does not sample unless that is enabled (stateless: %s)", async (stateless) => {
  const connection = connect({ url: (await startUpstream({ stateless })).url });
  const requests = [];
  const outcome = await textOf(
    connection,
    "sample",
    { text: "Hi" },
    { sample: (request) => requests.push(request) },
  ).catch(String);
  expect(outcome).toMatch(/capabilit/i);
  expect(requests).toEqual([]);
});

test("does not take a question for a new caller's while a cancelled call may still be running", async () => {
  const connection = connect(child());
  const stop = new AbortController();
  await textOf(connection, "work", { stepMs: 200 }, { signal: stop.signal, progress: () => stop.abort() }).catch(
    String,
  );
  const asked = [];
  const outcome = await textOf(connection, "ask", { text: "Who?" }, { elicit: (request) => asked.push(request) }).catch(
    String,
  );
  expect(outcome).toContain("nothing tells which one asks");
  expect(asked).toEqual([]);
});

test("runs calls side by side, unless the server is said not to bear that", async () => {
  const { url } = await startUpstream({ json: true });
  const overlap = async (connection) => {
    const results = await Promise.all([1, 2, 3].map(() => jsonOf(connection, "work", { stepMs: 200, quiet: true })));
    return Math.max(...results.map((result) => result.overlap));
  };
  expect(await overlap(connect({ url }))).toBeGreaterThan(1);
  expect(await overlap(connect({ url, supports_parallel_tool_calls: false }))).toBe(1);
});

test("neither lists nor calls what the settings leave out", async () => {
  const { url, state } = await startUpstream();
  const included = connect({ url, tools: { include: ["a*", "echo"], exclude: "echo", resources: false } });
  const excluded = connect({ url, tools: { exclude: "e*" } });
  const empty = connect({ url, tools: { include: [] } });
  await Promise.all([included, excluded, empty].map((connection) => connection.refresh()));
  expect(toolNames(included)).toEqual(["echo", "about", "ask", "add"]);
  expect(toolNames(excluded)).toEqual(TOOL_NAMES.filter((name) => !name.startsWith("e")));
  expect(toolNames(empty)).toEqual([]);
  await expect(textOf(excluded, "echo")).rejects.toMatchObject({ code: "unknown_tool" });
  expect(state.calls).toEqual([]);
  expect(included.capabilities().resources).toBeUndefined();
  await expect(included.request("resources/read", { uri: "note://1" }, caller())).rejects.toThrow("switched off");
});
