// Kills `talaria up` at random moments while messages, tool calls, approvals and replies are in flight, with faults of
// Discord and of the model mixed in. Then it looks for anything lost or done twice. The seed fixes the choices made;
// where a kill lands also depends on the machine.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { CHANNEL, FRIEND, OWNER, startDiscord, SYSTEM_CHANNEL, TOKEN } from "../fakes/discord/index.ts";
import { startErrands } from "../fakes/errands.ts";
import { callsAll, chunk, failsWith, startModel, streams } from "../fakes/model.ts";

const BIN = join(import.meta.dirname, "../../bin/talaria.js");
/** What the model does for a message, by its number: the tools of each step, before it answers. */
const PLANS = [
  [],
  [["look"]],
  [["send"]],
  [
    ["send", "send"],
    ["look", "look"],
  ],
  [["erase"]],
  [],
  [["look"], ["send"]],
];
const MAX_UNANSWERED = 6;

const answerTo = (job) =>
  job % 5 === 0
    ? `Begin ${job}. ${"Many words. ".repeat(250)}End ${job}.`
    : `Begin ${job}. A short answer here. End ${job}.`;

export async function runCampaign({ seed, kills, onProgress = () => {} }) {
  let state = seed;
  const random = () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  const home = mkdtempSync(join(tmpdir(), "talaria-crash-"));
  const errands = await startErrands();
  const discord = await startDiscord({ bucket: false, identifyGapMs: 0 });
  const primary = await startModel(script(random, 0.15), { name: "primary", record: false });
  const fallback = await startModel(script(random, 0), { name: "fallback", record: false });
  errands.during = () => sleep(random() * 60);
  const env = { PATH: process.env.PATH, TALARIA_HOME: home };
  const asked = [];
  const visible = () => discord.messages();
  const unanswered = () =>
    asked.filter((_, job) => !visible().some(({ content }) => content.includes(`End ${job}.`))).length;
  let child;

  async function start() {
    child = spawn(process.execPath, [BIN, "up", "--port", "0"], { env, stdio: ["ignore", "ignore", "pipe"] });
    const up = Promise.withResolvers();
    let log = "";
    child.stderr.on("data", (text) => /Discord is connected/.test((log += text)) && up.resolve());
    const exited = once(child, "exit");
    return { connected: Promise.race([up.promise, exited]), exited, log: () => log };
  }

  function approveWhatWaits() {
    for (const message of visible().slice(-40)) if (discord.buttons(message).length > 0) discord.press(message, "once");
  }

  try {
    writeSettings(home, { discord, errands, primary, fallback });
    await promisify(execFile)(process.execPath, [BIN, "hub", "apply", join(home, "hub.yaml")], { env });
    for (let kill = 0; kill < kills; kill++) {
      const { connected, exited, log } = await start();
      // One kill in ten lands during start-up.
      if (kill === 0 || random() > 0.1) await connected;
      for (let tick = Math.floor(random() * 12); tick >= 0; tick--) {
        if (random() < 0.3 && unanswered() < MAX_UNANSWERED) {
          asked.push(discord.say(`job ${asked.length}`, { from: random() < 0.5 ? OWNER : FRIEND }));
        }
        if (random() < 0.1) disturb(discord, random);
        approveWhatWaits();
        await sleep(random() * 60);
      }
      if (child.exitCode !== null) throw new Error(`Talaria ended by itself:\n${log()}`);
      child.kill("SIGKILL");
      await exited;
      // A long outage: Discord forgets the nonces, and sometimes the session.
      if (random() < 0.1) discord.passTime(10 * 60_000);
      if (random() < 0.03) discord.gateway.forgetSessions();
      onProgress(kill + 1, asked.length);
    }

    const last = await start();
    for (
      const deadline = Date.now() + 120_000;
      Date.now() < deadline && (unanswered() > 0 || backlog(home) > 0);
      await sleep(200)
    ) {
      approveWhatWaits();
    }
    child.kill();
    await last.exited;
    const faults = [
      ...faultsIn(visible(), asked, errands.calls),
      ...unsound(home),
      ...primary.refusals,
      ...fallback.refusals,
      ...discord.violations,
    ];
    const unknown = rows(home, "gateway", "select count(*) as n from messages where body like '%Outcome unknown%'")[0]
      .n;
    return {
      faults,
      messages: asked.length,
      effects: errands.calls.filter(({ name }) => name !== "look").length,
      unknown,
    };
  } finally {
    child?.kill("SIGKILL");
    await Promise.all([errands, discord, primary, fallback].map((fake) => fake.close()));
    rmSync(home, { recursive: true, force: true });
  }
}

function writeSettings(home, { discord, errands, primary, fallback }) {
  const config = {
    model: primary.config,
    fallback_providers: [fallback.config],
    agent: { api_max_retries: 1 },
    approvals: { timeout: 0 },
    display: { tool_progress: "off" },
    streaming: { enabled: true, edit_interval: 0.05 },
    discord: {
      api_url: discord.apiUrl,
      token: TOKEN,
      allow_from: [OWNER.id, FRIEND.id],
      free_response_channels: [CHANNEL],
      system_channel: SYSTEM_CHANNEL,
    },
  };
  writeFileSync(join(home, "config.yaml"), JSON.stringify(config));
  const hub = {
    integrations: { errands: { url: errands.url } },
    policies: [{ match: "errands.send", action: "allow" }],
  };
  writeFileSync(join(home, "hub.yaml"), JSON.stringify(hub));
}

function script(random, faultRate) {
  return async ({ messages }) => {
    if (messages[0].content.startsWith("Summarise")) return "Earlier jobs were done.";
    await sleep(random() * 30);
    if (random() < faultRate)
      return random() < 0.5
        ? failsWith(503)
        : streams([chunk({ content: "Half of an answer that never ends" })], "reset");
    const position = messages.findLastIndex(({ role }) => role === "user");
    const job = Number([...messages[position].content.matchAll(/^job (\d+)$/gm)].at(-1)[1]);
    const step = messages.slice(position).filter(({ role }) => role === "assistant").length;
    const tools = PLANS[job % PLANS.length][step];
    if (tools)
      return callsAll(tools.map((tool, index) => [`mcp_hub_errands_${tool}`, { text: `${job}.${step}.${index}` }]));
    const pieces = answerTo(job).match(/.{1,25}(?:.{400})?/gs);
    return streams([...pieces.flatMap((content) => [chunk({ content }), () => sleep(10)]), chunk({}, "stop")]);
  };
}

function disturb(discord, random) {
  const faults = [
    { cut: "after" },
    { cut: "before" },
    { status: 502 },
    { status: 429, body: { retry_after: 0.05 }, headers: { "retry-after": "0.05" } },
  ];
  const fault = faults[Math.floor(random() * (faults.length + 1))];
  if (fault) discord.fail(/(POST|PATCH) \/channels\/\d+\/messages/, fault);
  else discord.gateway.drop(4000);
}

function faultsIn(messages, asked, calls) {
  const faults = [];
  const shown = messages.map(({ content }) => content);
  const all = shown.join("\n");
  for (const job of asked.keys()) {
    for (const marker of [`Begin ${job}.`, `End ${job}.`]) {
      const copies = all.split(marker).length - 1;
      if (copies !== 1) faults.push(`"${marker}" is shown ${copies} times`);
    }
  }
  const words = asked.reduce((total, _, job) => total + answerTo(job).split("Many").length - 1, 0);
  if (all.split("Many").length - 1 !== words) faults.push("The long answers are not whole, once each");
  for (const text of shown.filter((each) => /▉|Half of/.test(each) || !/Begin|End|May I/.test(each)))
    faults.push(`Stray: ${text.slice(0, 100)}`);
  for (const [text, made] of Map.groupBy(
    calls.filter(({ name }) => name !== "look"),
    (call) => call.text,
  )) {
    if (made.length > 1) faults.push(`The call ${text} ran ${made.length} times`);
  }
  return faults;
}

function rows(home, name, sql) {
  using db = new DatabaseSync(join(home, `${name}.db`), { timeout: 5000 });
  return db.prepare(sql).all();
}

function backlog(home) {
  return rows(home, "gateway", "select key from inbox where outcome is null union all select id from outbox").length;
}

function unsound(home) {
  const checks = ["gateway", "hub"].map((name) => rows(home, name, "pragma integrity_check")[0].integrity_check);
  return [...checks.filter((verdict) => verdict !== "ok"), ...(backlog(home) > 0 ? ["Work is left unfinished"] : [])];
}
