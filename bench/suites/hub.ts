// What a call costs through the hub, with its token, policy and audit, beside a bare proxy and Executor.
import assert from "node:assert/strict";
import { measure, memoryOf, percentile, row, ranWithoutNetwork } from "../harness.ts";
import { connect, executor, send, stateless } from "../hub/client.ts";
import { prepareExecutor, prepareHub, EXECUTOR, startFloor, startUpstream } from "../hub/contenders.ts";

const ROUNDS = 5;
const ONE_CALLER = { count: 200, warmUp: 20 };
const MANY_CALLERS = { count: 400, warmUp: 32, callers: 32 };
const KINDS = {
  mcp: "MCP call",
  stateless: "2026-07-28 call",
  rest: "OpenAPI call",
  write: "call with side effects",
  execute: "script with one call",
};

const script = (path, text) => `const answer = await tools.${path}({ text: "${text}" }); return answer.data;`;
const firstText = (result) => result.content[0].text;

/** The calls of a contender that speaks the upstream's own protocols. */
async function plainCalls(url) {
  const call = await connect(`${url}/mcp`);
  const callAlone = stateless(`${url}/mcp`);
  return {
    mcp: async (text) => firstText(await call("echo", { text })),
    write: async (text) => firstText(await call("write", { text })),
    stateless: async (text) => firstText(await callAlone("echo", { text })),
    rest: async (text) => (await send(`${url}/echo?text=${text}`)).json.text,
  };
}

async function floorContender(upstream) {
  const { running, ...figures } = await restarted(() => startFloor(upstream));
  return { ...figures, pid: running.pid, ...(await plainCalls(running.url)) };
}

async function ourContender(upstream) {
  const home = prepareHub({
    integrations: {
      echo: { url: `${upstream.url}/mcp` },
      rest: { openapi: `${upstream.url}/openapi.json`, base_url: upstream.url },
    },
    policies: [
      { match: "*delete*", action: "block" },
      { match: "echo.write", action: "allow" },
    ],
    toolkits: { direct: { include: ["*"], mode: "direct" }, code: { include: ["*"], mode: "code" } },
  });
  const { running, ...figures } = await restarted(() => home.start());
  const call = await running.connect("direct");
  const callAlone = running.stateless("direct");
  const execute = executor(await running.connect("code"));
  return {
    ...figures,
    pid: running.pid,
    mcp: async (text) => firstText(await call("echo_echo", { text })),
    write: async (text) => firstText(await call("echo_write", { text })),
    stateless: async (text) => firstText(await callAlone("echo_echo", { text })),
    rest: async (text) => JSON.parse(firstText(await call("rest_texts_echo", { text }))).text,
    execute: async (text) => firstText(await execute(script("echo.org.main.echo", text))),
  };
}

/** A script is Executor's only way to a tool, and it has no stateless revision. */
async function executorContender(upstream) {
  const home = prepareExecutor();
  const first = await home.start();
  const remote = { transport: "remote", remoteTransport: "streamable-http", endpoint: `${upstream.url}/mcp` };
  await first.add("mcp/servers", { ...remote, name: "echo", slug: "echo" });
  const spec = { kind: "url", url: `${upstream.url}/openapi.json` };
  await first.add("openapi/specs", { spec, slug: "rest", baseUrl: upstream.url });
  await first.stop();
  const { running, ...figures } = await restarted(() => home.start());
  const echo = async (text) => firstText(await running.execute(script("echo.org.main.echo", text)));
  return {
    ...figures,
    pid: running.pid,
    mcp: echo,
    execute: echo,
    write: async (text) => firstText(await running.execute(script("echo.org.main.write", text))),
    rest: async (text) => (await running.execute(script("rest.org.main.texts.echo", text))).text,
  };
}

/** Starts five times, and leaves the last one running. */
async function restarted(start) {
  const starts = [await start()];
  while (starts.length < 5) {
    await starts.at(-1).stop();
    starts.push(await start());
  }
  const running = starts.at(-1);
  const times = starts.map(({ startMs }) => startMs);
  return { running, startMs: percentile(times, 0.5), idleMiB: memoryOf(running.pid) };
}

/** Each call sends a text of its own, and must get it back. */
function timed(call, load) {
  return measure(async (index) => assert.equal(await call(`text-${index}`), `text-${index}`), load);
}

/** The contenders take turns, so that a busy moment falls on all of them. Each figure is the median of the rounds. */
async function inTurns(contenders, kind, load) {
  const able = Object.entries(contenders).filter(([, contender]) => contender[kind]);
  const rounds = able.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, [, contender]] of able.entries()) rounds[index].push(await timed(contender[kind], load));
  }
  const median = (results, figure) =>
    percentile(
      results.map((result) => result[figure]),
      0.5,
    );
  const summary = (results) => ({
    p50: median(results, "p50"),
    p99: median(results, "p99"),
    perSecond: median(results, "perSecond"),
  });
  return Object.fromEntries(able.map(([name], index) => [name, summary(rounds[index])]));
}

function report(label, unit, results, pick) {
  const { ours, ...others } = Object.fromEntries(Object.entries(results).map(([name, one]) => [name, pick(one)]));
  row(label, unit, ours, others);
}

export default async function hub({ peers }) {
  if (peers && ranWithoutNetwork("hub", EXECUTOR)) return;
  const upstream = await startUpstream();
  const direct = await plainCalls(upstream.url);
  const contenders = { ours: await ourContender(upstream), floor: await floorContender(upstream) };
  if (peers) contenders.Executor = await executorContender(upstream);

  report("start to ready", "ms", contenders, (one) => one.startMs);
  report("memory, idle", "MiB", contenders, (one) => one.idleMiB);
  for (const { mcp } of Object.values(contenders)) await timed(mcp, { count: 2000, callers: 32 });
  report("memory after 2,000 calls", "MiB", contenders, (one) => memoryOf(one.pid));

  for (const [kind, label] of Object.entries(KINDS)) {
    const { direct: alone, ...latencies } = await inTurns({ direct, ...contenders }, kind, ONE_CALLER);
    report(`${label}, p50`, "ms", latencies, ({ p50 }) => p50);
    if (alone) report(`${label}, p50 less the direct call's`, "ms", latencies, ({ p50 }) => p50 - alone.p50);
    report(`${label}, p99`, "ms", latencies, ({ p99 }) => p99);
    report(`${label}, 32 callers`, "/s", await inTurns(contenders, kind, MANY_CALLERS), (one) => one.perSecond);
  }
}
