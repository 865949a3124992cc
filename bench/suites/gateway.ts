// What the gateway adds to a turn, with every step committed, beside a bare proxy and OpenClaw.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as delay } from "node:timers/promises";
import { CHANNEL, OWNER, startDiscord, TOKEN } from "../../test/fakes/discord/index.ts";
import { OPENCLAW, prepareGateway, startOpenClaw, turn } from "../gateway/contenders.ts";
import { atEnd, BIN, measure, memoryOf, percentile, ranWithoutNetwork, ROOT, row, startNode } from "../harness.ts";

/** Every contender's conversations grow to the same length. */
const TURNS = { count: 50, warmUp: 10 };
const CROWD = { count: 80, warmUp: 16, callers: 16 };

const ping = (url, user) => async (n, caller) =>
  assert.equal(await turn(url, `${user}-${caller}`, `ping ${n}`), `pong ${n}`);
const useTool = (url) => async (n) => assert.equal(await turn(url, "tools", `tool ${n}`), `tooled ${n}`);

async function timeTurns({ url }) {
  return {
    plain: await measure(ping(url, "plain"), TURNS),
    tool: await measure(useTool(url), TURNS),
    crowd: await measure(ping(url, "crowd"), CROWD),
  };
}

async function medianStart(start) {
  const times = [];
  for (let run = 0; run < 7; run++) {
    const { startMs, stop } = await start();
    times.push(startMs);
    await stop();
  }
  return percentile(times, 0.5);
}

/** Of the process with its tool server, once it has settled. */
async function idleMemory({ pid }) {
  await delay(3000);
  return memoryOf(pid);
}

export default async function ({ peers }) {
  if (peers && ranWithoutNetwork("gateway", OPENCLAW)) return;
  const model = await startNode([join(ROOT, "bench/gateway/model.ts")]);
  const startFloor = () => startNode([join(ROOT, "bench/hub/floor.js"), model.url]);
  const direct = (await measure(ping(model.url, "direct"), { count: 500, warmUp: 500 })).p50;
  const floor = await startFloor();
  const bare = {
    memory: memoryOf(floor.pid),
    plain: await measure(ping(floor.url, "floor"), TURNS),
    crowd: await measure(ping(floor.url, "floor"), CROWD),
  };

  const home = prepareGateway(model);
  const start = await medianStart(home.start);
  const gateway = await home.start();
  const ours = { memory: await idleMemory(gateway), ...(await timeTurns(gateway)) };
  await gateway.stop();
  const cold = await measure(() => execFileSync(process.execPath, [BIN, "--home", home.home, "chat", "-q", "ping 1"]), {
    count: 7,
    warmUp: 1,
  });
  const emptyNode = (await measure(() => execFileSync(process.execPath, ["-e", ""]), { count: 11 })).p50;

  const claw = peers ? await startOpenClaw(model) : undefined;
  const theirs = claw && { memory: await idleMemory(claw), ...(await timeTurns(claw)) };
  await claw?.stop();

  row("Start to ready", "ms", start, {
    "empty Node": emptyNode,
    floor: await medianStart(startFloor),
    OpenClaw: claw?.startMs,
  });
  row("chat -q from cold", "ms", cold.p50, { "empty Node": emptyNode });
  row("Idle memory, with a stdio server", "MiB", ours.memory, { floor: bare.memory, OpenClaw: theirs?.memory });
  row("Overhead of a plain turn, p50", "ms", ours.plain.p50 - direct, {
    floor: bare.plain.p50 - direct,
    OpenClaw: theirs && theirs.plain.p50 - direct,
  });
  row("Overhead of a tool turn, p50", "ms", ours.tool.p50 - 2 * direct, {
    OpenClaw: theirs && theirs.tool.p50 - 2 * direct,
  });
  row("Turns per second, 16 conversations", "", ours.crowd.perSecond, {
    floor: bare.crowd.perSecond,
    OpenClaw: theirs?.crowd.perSecond,
  });
  await longConversation(model);
  await throughDiscord(model, direct);
}

/** Two conversations show the model the same messages, but one has 10,000 more in storage, behind its summary. */
async function longConversation(model) {
  const home = prepareGateway(model);
  const { url } = await home.start();
  for (const user of ["long", "short"]) await ping(url, user)(0, 0);
  using db = new DatabaseSync(join(home.home, "gateway.db"), { timeout: 5000 });
  db.exec(`
    with recursive numbers(n) as (select 3 union all select n + 1 from numbers where n < 10000)
    insert into messages (conversation_id, seq, turn, body, created_at)
    select id, n, 'old', json_object('role', iif(n % 2, 'user', 'assistant'), 'content', hex(randomblob(200))), 0
    from numbers, conversations where key like '%:long-0';
    update conversations set summary = 'A summary.', summarised_to = iif(key like '%:long-0', 10000, 2);
  `);
  await measure(ping(url, "warm"), TURNS);
  const [long, short] = [await measure(ping(url, "long"), TURNS), await measure(ping(url, "short"), TURNS)];
  row("A turn after 10,000 stored messages, p50", "ms", long.p50, { "a new conversation": short.p50 });
}

async function throughDiscord(model, direct) {
  const discord = await startDiscord({ bucket: false, identifyGapMs: 0 });
  atEnd(() => discord.close());
  const settings = { api_url: discord.apiUrl, token: TOKEN, allow_from: [OWNER.id], free_response_channels: [CHANNEL] };
  const gateway = await prepareGateway(model, { discord: settings, mcp_servers: {} }).start();
  row("Idle memory, connected to Discord", "MiB", await idleMemory(gateway));
  const times = [];
  for (let n = 0; n < TURNS.count; n++) {
    // Paced, since the bot keeps to Discord's 50 requests a second.
    await delay(150);
    const posted = new Promise((resolve) => discord.fail(/POST .*messages$/, { after: resolve }));
    const began = performance.now();
    discord.say(`ping ${n}`);
    await posted;
    times.push(performance.now() - began);
    assert.equal(discord.texts().at(-1), `pong ${n}`);
  }
  row("From a Discord message to its answer, p50", "ms", percentile(times, 0.5) - direct);
}
