import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { mcpKeys } from "../../../src/config/mcp-servers.ts";
import { Connections } from "../../../src/mcp/client/connections.ts";
import { TOOL_NAMES } from "../../fakes/mcp-upstream.ts";
import {
  child,
  connect,
  isRunning,
  jsonOf,
  makeRuntime,
  startUpstream,
  textOf,
  toolNames,
  UPSTREAM,
} from "../../support/mcp-client.ts";
import { makeFolder } from "../../support/talaria.ts";

function openAll(servers, runtime = makeRuntime()) {
  const connections = new Connections(runtime);
  onTestFinished(() => connections.close());
  connections.apply(mcpKeys.mcp_servers.parse(servers));
  return connections;
}

const pidOf = async (connection) => (await jsonOf(connection, "about")).pid;

test("shares one child among all callers, and leaves none behind, even one under a shell that ignores SIGTERM", async () => {
  const file = join(makeFolder(), "pids");
  const pids = () => readFileSync(file, "utf8").trim().split("\n").map(Number);
  const args = ["-c", '"$0" "$1" --stubborn --pids "$2"; true', process.execPath, UPSTREAM, file];
  const connections = openAll({ weather: { command: "sh", args } });
  await Promise.all(Array.from({ length: 50 }, () => textOf(connections.all()[0], "echo")));
  expect(pids()).toHaveLength(1);

  await connections.reload();
  expect(pids().map(isRunning)).toEqual([false, true]);
  await connections.close();
  await expect.poll(() => pids().map(isRunning)).toEqual([false, false]);
});

test("skips a child's banners and drains its stderr without starting it again", async () => {
  const connection = connect(child("--noisy"));
  const pids = [await pidOf(connection), await pidOf(connection), await pidOf(connection)];
  expect(new Set(pids).size).toBe(1);
});

test("reports a call as unknown when the child dies under it, and starts another by itself", async () => {
  const states = [];
  const connection = connect(child(), { onState: ({ state }) => states.push(state) });
  const first = await pidOf(connection);
  await expect(textOf(connection, "exit")).rejects.toMatchObject({
    code: "outcome_unknown",
    message: "The server weather exited with code 3.",
  });
  await expect.poll(() => states).toEqual(["connecting", "ready", "connecting", "ready"]);
  expect(await pidOf(connection)).not.toBe(first);
});

test("keeps trying a child that exits at every start, says so once, and recovers when it is mended", async () => {
  const cwd = makeFolder();
  const script = 'echo try >> tries; test -f mended || { echo "No database" >&2; exit 1; }; exec "$0" "$1"';
  const states = [];
  const connection = connect(
    { command: "sh", args: ["-c", script, process.execPath, UPSTREAM], cwd },
    { onState: ({ state }) => states.push(state) },
  );
  await expect(textOf(connection, "echo")).rejects.toMatchObject({
    code: "unavailable",
    hint: expect.stringContaining("No database"),
  });
  await expect.poll(() => readFileSync(join(cwd, "tries"), "utf8")).toContain("try\ntry\n");
  writeFileSync(join(cwd, "mended"), "");
  await expect.poll(() => states).toEqual(["connecting", "failed", "ready"]);
  expect(connection.problem).toBeUndefined();
});

test("does not call a child ready again and again when it dies soon after every start", async () => {
  const file = join(makeFolder({ pids: "" }), "pids");
  const states = [];
  const connection = connect(child("--frail", "--pids", file), { onState: ({ state }) => states.push(state) });
  connection.start();
  const third = () => Number(readFileSync(file, "utf8").split("\n")[2]);
  await expect.poll(() => third() > 0 && !isRunning(third())).toBe(true);
  expect(states.slice(states.indexOf("failed"))).toEqual(["failed"]);
});

test("replaces a child that has stopped answering", async () => {
  const connection = connect({ ...child(), timeout: 0.5, connect_timeout: 3 });
  const pid = await vi.waitFor(() => pidOf(connection), 20_000);
  process.kill(pid, "SIGSTOP");
  await expect(textOf(connection, "echo")).rejects.toMatchObject({ code: "timeout" });
  await expect.poll(() => isRunning(pid)).toBe(false);
  await expect.poll(() => pidOf(connection)).not.toBe(pid);
});

test("refuses a line that passes the size limit", async () => {
  const connection = connect({ command: "head", args: ["-c", "70000000", "/dev/zero"] });
  await expect(connection.refresh()).rejects.toThrow("larger than 64 MiB");
});

describe("recycling", () => {
  test.each([{ idle_timeout_seconds: 0.2 }, { lifecycle: { max_lifetime_seconds: 0.2 } }])(
    "%j waits for the call under way, keeps the tools listed, and starts anew on the next call",
    async (limit) => {
      const connection = connect({ ...child(), ...limit });
      const { pid } = await jsonOf(connection, "work", { stepMs: 600 });
      await expect.poll(() => isRunning(pid)).toBe(false);
      expect(connection.state).toBe("idle");
      expect(toolNames(connection)).toEqual(TOOL_NAMES);
      expect(await pidOf(connection)).not.toBe(pid);
    },
  );
});

describe("the servers of the settings", () => {
  test("offer their cached tools at once while they hang, unless the entry now names another server", async () => {
    const runtime = makeRuntime();
    const script = 'test -f hang && exec cat > /dev/null; exec "$0" "$1"';
    const weather = { command: "sh", args: ["-c", script, process.execPath, UPSTREAM], cwd: runtime.home };
    const first = openAll({ weather }, runtime);
    await first.whenListed(30_000);
    await first.close();

    writeFileSync(join(runtime.home, "hang"), "");
    const second = openAll({ weather }, runtime);
    await second.whenListed(3_600_000);
    expect(toolNames(second.all()[0])).toEqual(TOOL_NAMES);

    const third = openAll({ weather: { ...weather, args: [...weather.args, "other"] } }, runtime);
    await third.whenListed(50);
    expect(third.all()[0]).toMatchObject({ listed: false, state: "connecting" });
  });

  test("are listed afresh when the cache is damaged", async () => {
    const runtime = makeRuntime();
    const servers = { "../weather": { url: (await startUpstream()).url } };
    await openAll(servers, runtime).whenListed(30_000);
    const folder = join(runtime.home, "cache/mcp");
    writeFileSync(join(folder, readdirSync(folder)[0]), '{"source":');
    const connections = openAll(servers, runtime);
    await connections.whenListed(30_000);
    expect(toolNames(connections.all()[0])).toEqual(TOOL_NAMES);
  });

  test("change one by one, and a removed one finishes its call", async () => {
    const [kept, added, disabled] = await Promise.all([startUpstream(), startUpstream(), startUpstream()]);
    const connections = openAll({ kept: { url: kept.url }, removed: child() });
    const [before, removed] = connections.all();
    const started = Promise.withResolvers();
    const call = jsonOf(removed, "work", { stepMs: 300 }, { progress: started.resolve });
    await started.promise;

    connections.apply(
      mcpKeys.mcp_servers.parse({
        kept: { url: kept.url },
        added: { url: added.url },
        disabled: { url: disabled.url, enabled: false },
      }),
    );
    await connections.whenListed(30_000);
    expect(connections.all().map(({ name, state }) => `${name} ${state}`)).toEqual(["kept ready", "added ready"]);
    expect(connections.all()[0]).toBe(before);
    const { pid } = await call;
    await expect.poll(() => isRunning(pid)).toBe(false);
    await expect(textOf(removed, "echo")).rejects.toMatchObject({ code: "unavailable" });
    expect(disabled.requests).toEqual([]);
  });
});
