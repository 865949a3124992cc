// Makes and changes jobs, for the tool and the command line alike.
import { skillsText } from "../agent/skills/load.ts";
import { timeZone } from "../config/agent.ts";
import type { Config } from "../config/load.ts";
import type { Db } from "../gateway/schema.ts";
import { TalariaError } from "../runtime/errors.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { shorten } from "../runtime/text.ts";
import { localTime } from "../runtime/time.ts";
import { hostZone } from "../runtime/zones.ts";
import { CRON, type Definition, type Job, type Run } from "./job.ts";
import { planned, readJob, saveJob } from "./jobs.ts";
import { addRun, isRunning } from "./runs.ts";
import { describeSchedule, dueAfter, MINUTE, parseSchedule } from "./schedule.ts";
import { JOBS_CHANGED, type CronStore } from "./schema.ts";
import { scriptPath } from "./script.ts";
import { checkTargets, nameOf, resolveTargets, type Place } from "./targets.ts";

const MAX_PROMPT = 50_000;
const MAX_NAME = 100;
/** A time that passed while it was being asked for still counts. */
const JUST_PAST_MS = 2 * MINUTE;

/** What jobs are edited with. */
export interface Desk {
  runtime: Runtime;
  config: Config;
  store: CronStore;
  gatewayDb: Db;
  places: Place[];
}

/** A field that is undefined stays as it is. An empty text or list, or 0, clears it. */
export type Changes = Partial<Omit<Definition, "schedule">> & { schedule?: string };

export function newJob(desk: Desk, id: string, changes: Changes): Job {
  if (!changes.schedule) throw new TalariaError("bad_usage", "A job needs a schedule.");
  const zone = desk.config.timezone ?? hostZone();
  const blank = { name: "", prompt: "", deliver: "origin", schedule: { kind: "once", at: 0 } as const, zone };
  return changed(desk, { ...blank, id, state: "scheduled", nextAt: null, runCount: 0, failures: 0 }, changes);
}

/** The job with its changes, checked but not yet stored. */
export function changed({ runtime, config, places }: Desk, old: Job, { schedule, ...fields }: Changes): Job {
  const given = Object.entries(fields).flatMap(([field, value]: [string, unknown]) => {
    const isEmpty = value === "" || value === 0 || (Array.isArray(value) && value.length === 0);
    return value === undefined ? [] : [[field, isEmpty ? undefined : value]];
  });
  const job: Job = { ...old, ...(runtime.secrets.maskJson(Object.fromEntries(given)) as Partial<Definition>) };
  job.prompt = job.prompt?.trim() ?? "";
  job.deliver ||= "origin";
  job.zone ||= old.zone;
  const name = job.name?.trim() || shorten(job.prompt || job.script || job.skills?.[0] || "", 50);
  job.name = shorten(name.replace(/\s+/g, " "), MAX_NAME);

  if (!timeZone.safeParse(job.zone).success) refuse(`${job.zone} is not an IANA time zone, such as Europe/Paris.`);
  if (job.prompt.length > MAX_PROMPT) refuse(`A prompt has at most ${MAX_PROMPT} characters.`);
  if (!job.prompt && !job.script && (job.noAgent || !job.skills)) refuse("A job needs a prompt, a script or a skill.");
  if (job.skills && String(job.skills) !== String(old.skills)) skillsText(runtime, config, job.skills);
  if (fields.script) scriptPath(runtime.home, fields.script);
  for (const targets of [fields.deliver, fields.failureDeliver]) checkTargets(targets ?? "", job.origin, places);

  if (schedule) job.schedule = parseSchedule(schedule, job.zone, runtime.now());
  if (schedule && job.state === "completed") job.runCount = 0;
  if (job.state === "paused") return job;
  if (schedule || (job.zone !== old.zone && job.nextAt !== null)) return resumed(job, runtime.now());
  return fields.times === undefined ? job : planned(job, job.nextAt ?? dueAfter(job, runtime.now()));
}

export function paused(job: Job): Job {
  if (job.state === "completed") refuse("That job has no run left to pause.");
  return { ...job, state: "paused", nextAt: null };
}

/** Planned from now on: what was due meanwhile is not made up for. */
export function resumed(job: Job, now: number): Job {
  const { schedule, zone } = job;
  const next = planned({ ...job, failures: 0 }, dueAfter(job, schedule.kind === "once" ? now - JUST_PAST_MS : now));
  if (next.state === "scheduled") return next;
  if (schedule.kind !== "once" || schedule.at > now) refuse("That job has made all its runs. Give it a higher repeat.");
  refuse(`${localTime(schedule.at, zone).label} has passed: it is ${localTime(now, zone).label}. Give a later time.`);
}

/** Reads, changes and stores a job in one transaction, so that a run claimed meanwhile is not undone. */
export async function updateJob({ store, runtime }: Desk, id: string, change: (job: Job) => Job): Promise<Job> {
  const job = await store.db.transaction().execute(async (trx) => {
    const old = await readJob(trx, id);
    if (!old || old.state === "removed") throw new TalariaError("job_not_found", "That job has just been removed.");
    const next = change(old);
    await saveJob(trx, next, runtime.now());
    return next;
  });
  await store.changes.announce(JOBS_CHANGED);
  return job;
}

export async function addJob({ store, runtime }: Desk, job: Job): Promise<void> {
  await saveJob(store.db, job, runtime.now());
  await store.changes.announce(JOBS_CHANGED);
}

/** A run that is under way still ends, and delivers. */
export async function removeJob(desk: Desk, { id }: Job): Promise<Job> {
  const removed = await updateJob(desk, id, (job) => ({ ...job, state: "removed", nextAt: null }));
  await revokeGrants(desk, id);
  return removed;
}

/** Asks the gateway for a run now. The job's schedule stays as it is. */
export async function requestRun({ store, runtime }: Desk, job: Job): Promise<Run> {
  const now = runtime.now();
  const run = await store.db
    .transaction()
    .execute(async (trx) => !(await isRunning(trx, job.id)) && addRun(trx, { job, kind: "manual", dueAt: now, now }));
  if (!run) throw new TalariaError("job_running", "That job is already running, or waiting for the gateway to start.");
  await store.changes.announce(JOBS_CHANGED);
  return run;
}

/** The tools that each job may always use. */
export async function grantsByJob({ gatewayDb }: Desk): Promise<(jobId: string) => string[]> {
  const rows = await gatewayDb.selectFrom("grants").selectAll().orderBy("tool").execute();
  const byCaller = Map.groupBy(rows, ({ caller }) => caller);
  return (jobId) => byCaller.get(`${CRON}:${jobId}`)?.map(({ tool }) => tool) ?? [];
}

export async function revokeGrants({ gatewayDb }: Desk, jobId: string): Promise<void> {
  await gatewayDb.deleteFrom("grants").where("caller", "=", `${CRON}:${jobId}`).execute();
}

/** One line that says when a job runs next, on its own wall clock, and where its result goes. */
export function describeJob({ places }: Desk, job: Job): string {
  const { chats, problems } = resolveTargets(job.deliver, job.origin, places);
  const facts = [
    job.nextAt === null ? `It is ${job.state}.` : `Next run: ${localTime(job.nextAt, job.zone).label} (${job.zone}).`,
    chats.length > 0 ? `Delivers to ${chats.map(nameOf).join(", ")}.` : "Delivers to no chat, only to its history.",
    ...problems,
    job.failures > 0 && `Failed runs in a row: ${job.failures}.`,
  ];
  return `${job.id} "${job.name}", ${describeSchedule(job.schedule)}. ${facts.filter(Boolean).join(" ")}`;
}

function refuse(message: string): never {
  throw new TalariaError("bad_usage", message);
}
