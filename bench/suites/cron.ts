// How long after its time a job's message reaches Discord, with every step committed, among few and many jobs.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { CHANNEL, OWNER, startDiscord, TOKEN } from "../../test/fakes/discord/index.ts";
import { atEnd, BIN, launch, memoryOf, percentile, row, scratchFolder } from "../harness.ts";

const TIMED = 10;
const ROUNDS = 4;
const PERIOD_MS = 3000;
/** Time to start, and to take the jobs in. */
const LEAD_MS = 6000;
const CROWD = 500;

const iso = (at) => new Date(at).toISOString();
const alert = (id, fields) => ({ id, prompt: id, no_agent: true, deliver: `discord:${CHANNEL}`, ...fields });

async function startWith(jobs) {
  const discord = await startDiscord({ bucket: false, identifyGapMs: 0 });
  atEnd(() => discord.close());
  const home = scratchFolder({
    "config.yaml": { discord: { api_url: discord.apiUrl, token: TOKEN, allow_from: [OWNER.id] } },
    "cron/jobs.json": { jobs },
  });
  const gateway = await launch(process.execPath, [BIN, "--home", home, "gateway", "run"], {
    env: { TALARIA_LOCAL_MODELS: "none" },
    ready: /Adopted/,
  });
  return { discord, gateway };
}

async function arrivals(discord, count) {
  for (let waited = 0; discord.messages().length < count && waited < 60_000; waited += 250) await delay(250);
  assert.equal(discord.messages().length, count);
  return discord.messages().map(({ content, timestamp }) => ({ content, at: Date.parse(timestamp) }));
}

/** In milliseconds, on Linux. */
function cpuTime(pid) {
  return Number(readFileSync(`/proc/${pid}/schedstat`, "utf8").split(" ")[0]) / 1e6;
}

async function lateness(total) {
  const first = Date.now() + LEAD_MS;
  const dueOf = (index) => first + (index * PERIOD_MS) / TIMED;
  const jobs = Array.from({ length: total }, (_, index) =>
    index < TIMED
      ? alert(String(index), {
          schedule: { kind: "interval", minutes: PERIOD_MS / 60_000 },
          next_run_at: iso(dueOf(index)),
          repeat: { times: ROUNDS },
        })
      : alert(String(index), {
          schedule: { kind: "interval", minutes: 1440 },
          next_run_at: iso(first + 3_600_000 + index * 8000),
        }),
  );
  const { discord, gateway } = await startWith(jobs);
  assert.ok(Date.now() < first, "The gateway took too long to start.");
  const byJob = Map.groupBy(await arrivals(discord, TIMED * ROUNDS), ({ content }) => Number(content));
  const late = [...byJob].flatMap(([index, seen]) =>
    seen.map(({ at }, round) => at - dueOf(index) - round * PERIOD_MS),
  );
  assert.ok(Math.min(...late) >= 0, "A job fired early.");
  row(`${total} jobs: due to Discord, median`, "ms", percentile(late, 0.5));
  row(`${total} jobs: due to Discord, worst of ${late.length}`, "ms", Math.max(...late));
  const before = cpuTime(gateway.child.pid);
  await delay(3000);
  row(`${total} jobs: main thread's CPU time in 3 idle s`, "ms", cpuTime(gateway.child.pid) - before);
  row(`${total} jobs: memory, just after adopting them`, "MiB", memoryOf(gateway.child.pid));
  await gateway.stop();
}

async function crowd() {
  const due = Date.now() + LEAD_MS / 2;
  const schedule = { kind: "once", run_at: iso(due) };
  const { discord } = await startWith(Array.from({ length: CROWD }, (_, index) => alert(String(index), { schedule })));
  const seen = await arrivals(discord, CROWD);
  row(`${CROWD} jobs due at once: first in Discord`, "ms", seen[0].at - due);
  row(`${CROWD} jobs due at once: last (Discord takes 50/s)`, "ms", seen.at(-1).at - due);
}

export default async function () {
  await lateness(10);
  await lateness(10_000);
  await crowd();
}
