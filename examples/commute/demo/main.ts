// `npm run demo`: the commute routine, played through in a scratch home.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { styleText } from "node:util";
import { startModel } from "../../../test/fakes/model.ts";
import { startOpenMeteo } from "../../../test/fakes/open-meteo.ts";
import { scriptedModel } from "./scripted-model.ts";
import { BIN, setUp, shell } from "./set-up.ts";
import { feed, timetable, ZONE } from "./town.ts";

const heading = (text) => console.log(`\n${styleText("bold", text)}`);
const show = (text, style = "none") => console.log(styleText(style, text.replace(/^/gm, "  ")));

/** Shows each tool's result as the model gets it, and each call as it makes it. */
function narrated(request) {
  if (request.last.role === "tool") show(`← ${request.text.replace(/\s+/g, " ").slice(0, 150)}`, "dim");
  const step = scriptedModel(request);
  for (const [name, args] of step.calls ?? []) show(`scripted model → ${name} ${JSON.stringify(args)}`, "cyan");
  return step;
}

/** Starts `talaria up`, and returns what stops it. */
async function startTalaria(env) {
  const child = spawn(process.execPath, [BIN, "up", "--port", "0"], { env, stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(child, "exit");
  let log = "";
  await new Promise((resolve, reject) => {
    child.stderr.on("data", (text) => (log += text).includes("is ready at") && resolve());
    void exited.then(() => reject(new Error(`talaria up ended:\n${log}`)));
  });
  return () => (child.kill(), exited);
}

await using stack = new AsyncDisposableStack();
const home = mkdtempSync(join(tmpdir(), "talaria-demo-"));
stack.defer(() => rmSync(home, { recursive: true, force: true }));
const model = stack.adopt(await startModel(narrated, { name: "scripted" }), (server) => server.close());
const weather = stack.adopt(await startOpenMeteo(), (server) => server.close());

const env = {
  PATH: process.env.PATH,
  HOME: home,
  TALARIA_HOME: home,
  TIMETABLE_ICS: join(home, "timetable.ics"),
  TIMETABLE_ZONE: ZONE,
  GTFS_FEED: join(home, "feed.zip"),
};
writeFileSync(env.TIMETABLE_ICS, timetable(1));
writeFileSync(env.GTFS_FEED, feed());
writeFileSync(join(home, "config.yaml"), JSON.stringify({ model: model.config, timezone: ZONE }));
writeFileSync(
  join(home, ".env"),
  `TALARIA_WEATHER_API_URL=${weather.url}\nTALARIA_WEATHER_GEOCODING_URL=${weather.url}\n`,
);

console.log(`The commute routine. The gateway, the hub and its three servers are real. The feed, the calendar and the
forecast are made up, and the model is scripted: it follows the skill's steps with the values that the tools return.`);

heading("1. The hub file, the skill and the evening job");
show(await setUp(env, ["Rue des Lilas", "Campus", "Lille", "--deliver", "local"]));
stack.defer(await startTalaria(env));

heading("2. The evening job, run now instead of at 21:00");
show(await shell(env, "talaria cron run commute"), "green");

const reminder = JSON.parse(await shell(env, "talaria cron list --json")).find(({ name }) => name !== "commute");
if (!reminder) throw new Error("The evening job set no reminder.");
const due = new Date(reminder.next_run_at).toLocaleString("sv", { timeZone: ZONE }).slice(0, 16);
heading(`3. The reminder that it set, run now instead of at ${due}`);
show(await shell(env, 'talaria cron run "$1"', reminder.id), "green");

heading("4. The job again, now that tomorrow's classes are gone");
writeFileSync(env.TIMETABLE_ICS, timetable(3));
await shell(env, "talaria cron run commute");
const [last] = JSON.parse(await shell(env, "talaria cron runs commute --json"));
show(`The run's status: ${last.status}. Messages sent: ${last.deliveries.length}.`, "green");
