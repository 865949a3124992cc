// Takes over the jobs of a Hermes `cron/jobs.json`, which is only ever read.
import { existsSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { amount, flag, text, textList } from "../config/fields.ts";
import { stableId } from "../gateway/ids.ts";
import { explain, TalariaError } from "../runtime/errors.ts";
import { readText } from "../runtime/files.ts";
import { canonicalJson, isObject, parseJson } from "../runtime/json.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { shorten } from "../runtime/text.ts";
import { hostZone } from "../runtime/zones.ts";
import type { Job, Schedule } from "./job.ts";
import { planned, readJob, saveJob } from "./jobs.ts";
import { cronSchedule, dueAfter, MINUTE, parseSchedule, parseTimestamp } from "./schedule.ts";
import { JOBS_CHANGED, openCronStore, type CronStore } from "./schema.ts";

export interface JobsImport {
  added: Job[];
  /** How many an earlier import brought. They are left as they are now. */
  known: number;
  /** A line for each job or setting that could not be carried. */
  problems: string[];
}

const words = text.nullish();
const list = textList.nullish();
const Entry = z.looseObject({
  id: words,
  name: words,
  prompt: words,
  schedule: z.union([z.string(), z.object({ kind: text, run_at: words, minutes: amount.nullish(), expr: words })]),
  repeat: z.object({ times: z.coerce.number().nullish(), completed: amount.nullish() }).nullish(),
  enabled: flag.nullish(),
  state: words,
  next_run_at: words,
  deliver: list,
  failure_deliver: list,
  origin: z.object({ platform: words, chat_id: words, thread_id: words }).nullish().catch(undefined),
  skills: list,
  skill: list,
  model: words,
  provider: words,
  script: words,
  no_agent: flag.nullish(),
  context_from: list,
  enabled_toolsets: list,
});
type Entry = z.output<typeof Entry>;

/** Without these a job would run more often than its owner meant, or somewhere else, so it comes paused. */
const PAUSING = ["monitor_script", "monitor_url", "base_url", "workdir"];

/** Brings the jobs of `file` into the home. `zone` is the Hermes home's `timezone`. A dry run writes nothing. */
export async function importHermesJobs(
  runtime: Runtime,
  file: string,
  { zone, dryRun = false }: { zone?: string; dryRun?: boolean },
): Promise<JobsImport> {
  const found = readJobs(file, zone ?? hostZone(), runtime.now());
  if (found.added.length === 0 || (dryRun && !existsSync(join(runtime.home, "cron/cron.db")))) return found;
  const store = await openCronStore(runtime);
  return await addNew(runtime, store, found, dryRun).finally(() => store.close());
}

/** Adopts the jobs of the home's own file, once. Returns what the owner should be told, if anything. */
export async function adoptJobs(runtime: Runtime, store: CronStore, zone = hostZone()): Promise<string | undefined> {
  const file = "cron/jobs.json";
  const path = join(runtime.home, file);
  if (!existsSync(path) || (await store.db.selectFrom("job_adoptions").selectAll().executeTakeFirst()))
    return undefined;
  try {
    const { added, problems } = await addNew(runtime, store, readJobs(path, zone, runtime.now()), false);
    await store.db
      .insertInto("job_adoptions")
      .values({ file })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    if (added.length + problems.length === 0) return undefined;
    const summary = `Adopted ${added.length} of the jobs in ${file}. That file is left as it is, and is not read again.`;
    return [summary, ...problems].join("\n");
  } catch (error) {
    return `No job was adopted. ${explain(error)}`;
  }
}

async function addNew(runtime: Runtime, store: CronStore, found: JobsImport, dryRun: boolean): Promise<JobsImport> {
  const added: Job[] = [];
  await store.db.transaction().execute(async (trx) => {
    for (const job of found.added) {
      if (await readJob(trx, job.id)) continue;
      if (!dryRun) await saveJob(trx, job, runtime.now());
      added.push(job);
    }
  });
  if (!dryRun) await store.changes.announce(JOBS_CHANGED);
  return { ...found, added, known: found.added.length - added.length };
}

function readJobs(file: string, zone: string, now: number): JobsImport {
  const found: JobsImport = { added: [], known: 0, problems: [] };
  for (const [index, raw] of entriesIn(file).entries()) {
    const label = `The job "${(isObject(raw) && text.safeParse(raw.name || raw.id).data) || index + 1}"`;
    try {
      const { data: entry, error } = Entry.safeParse(raw);
      if (!entry) throw new Error(`Its ${error.issues[0]?.path.join(".") || "record"} cannot be understood.`);
      const job = jobFrom(entry, zone, now);
      const lost = job.state === "completed" ? [] : PAUSING.filter((field) => entry[field]);
      if (lost.length > 0) found.problems.push(`${label} is paused, as Talaria has no ${lost.join(" or ")}.`);
      if (entry.reasoning_effort) found.problems.push(`${label} comes without its own reasoning_effort.`);
      for (const platform of job.state === "completed" ? [] : otherPlatforms(job))
        found.problems.push(`${label} cannot post on ${platform}. Use: talaria cron edit ${job.id} --deliver discord`);
      found.added.push(lost.length > 0 ? { ...job, state: "paused", nextAt: null } : job);
    } catch (error) {
      found.problems.push(`${label} was left out. ${explain(error)}`);
    }
  }
  return found;
}

/** Where a job delivers that Talaria has no channel for. */
function otherPlatforms({ deliver, origin }: Job): string[] {
  const platforms = deliver.split(",").map((target) => target.trim().toLowerCase().replace(/:.*/, ""));
  return platforms
    .map((platform) => (platform === "origin" ? (origin?.channel ?? "all") : platform))
    .filter((platform) => !/^(local|all|discord(-.*)?)$/.test(platform));
}

function entriesIn(file: string): unknown[] {
  const source = readText(file)?.trim() || "[]";
  // Hermes reads strings that hold raw control characters.
  const escaped = (literal: string): string =>
    literal.replace(/\p{Cc}/gu, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
  const data = parseJson(source) ?? parseJson(source.replace(/"[^"\\]*(?:\\.[^"\\]*)*"/gs, escaped));
  const jobs = isObject(data) ? (data.jobs ?? []) : data;
  if (Array.isArray(jobs)) return jobs;
  if (isObject(jobs)) return Object.entries(jobs).map(([id, job]) => (isObject(job) ? { id, ...job } : job));
  throw new TalariaError("jobs_unreadable", `${file} is not a JSON list of jobs.`, { hint: "Mend it, and try again." });
}

function jobFrom(entry: Entry, zone: string, now: number): Job {
  const { origin, model, provider, repeat } = entry;
  const prompt = entry.prompt ?? "";
  const skills = entry.skills?.length ? entry.skills : (entry.skill ?? undefined);
  const due = entry.next_run_at ? parseTimestamp(entry.next_run_at, hostZone()) : undefined;
  const schedule = scheduleFrom(entry.schedule, zone, due, now);
  const chat = origin?.thread_id || origin?.chat_id;
  const job: Job = {
    id: entry.id || stableId(canonicalJson(entry)).slice(0, 12),
    name: entry.name || shorten(prompt || entry.script || skills?.[0] || "job", 50),
    schedule,
    zone,
    prompt,
    noAgent: entry.no_agent || undefined,
    script: entry.script || undefined,
    skills,
    contextFrom: entry.context_from ?? undefined,
    model: model || provider ? { model: model || undefined, provider: provider || undefined } : undefined,
    toolsets: entry.enabled_toolsets?.length ? entry.enabled_toolsets : undefined,
    deliver: entry.deliver?.join(",") || (chat ? "origin" : "local"),
    failureDeliver: entry.failure_deliver?.join(",") || undefined,
    origin: origin?.platform && chat ? { channel: origin.platform, chat } : undefined,
    times: repeat?.times && repeat.times > 0 ? repeat.times : undefined,
    imported: true,
    state: "paused",
    nextAt: null,
    runCount: repeat?.completed ?? 0,
    failures: 0,
  };
  if (entry.state === "completed") return planned(job, null);
  if (entry.state === "paused" || entry.enabled === false) return job;
  return planned(job, schedule.kind === "once" ? schedule.at : (due ?? dueAfter(job, now)));
}

function scheduleFrom(schedule: Entry["schedule"], zone: string, due: number | undefined, now: number): Schedule {
  if (typeof schedule === "string") return parseSchedule(schedule, zone, now);
  const { kind, run_at, minutes, expr } = schedule;
  const at = kind === "once" && run_at ? parseTimestamp(run_at, zone) : undefined;
  if (at) return { kind: "once", at };
  if (kind === "interval" && minutes) return { kind, ms: Math.ceil(minutes * MINUTE), from: due ?? now };
  if (kind !== "cron" || !expr) throw new Error("Its schedule cannot be understood.");
  // Hermes reads a sixth field as the seconds, which our library wants first.
  const fields = expr.trim().split(/\s+/);
  return cronSchedule([...fields.slice(5, 6), ...fields.toSpliced(5, 1)].join(" "), zone, now);
}
