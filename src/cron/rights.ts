// What a turn may do with jobs. A job that it writes never has more rights than it has.
import type { ToolContext } from "../agent/tool.ts";
import type { Limits } from "../agent/toolsets.ts";
import { untrustedInput } from "../agent/trust.ts";
import { callerOf } from "../gateway/person.ts";
import { TalariaError } from "../runtime/errors.ts";
import { canonicalJson } from "../runtime/json.ts";
import type { Desk } from "./edit.ts";
import { CRON, type Job } from "./job.ts";
import { readJob } from "./jobs.ts";
import { DAY, MINUTE } from "./schedule.ts";
import { jobOf } from "./schema.ts";

const MAX_DEPTH = 5;
const MAX_PER_RUN = 10;
const MAX_PER_DAY = 50;
const MAX_PER_AUTHOR = 1000;
/** Whoever reaches these holds the machine's account or its API key. */
const OWNERS_CHANNELS = ["cli", "api_server"];

/** The turn that calls the tool. */
export interface Asker {
  context: ToolContext;
  /** The job whose run it is. */
  parent: Job | undefined;
  author: string | undefined;
  unattended: boolean;
  /** What it has read that is not its person's own words. */
  untrusted: string | undefined;
}

export async function askerOf({ store }: Desk, context: ToolContext): Promise<Asker> {
  const { origin, person } = context.turn;
  const { channel } = origin.address;
  const turn = { context, untrusted: untrustedInput(context.turn) };
  if (channel !== CRON) return { ...turn, parent: undefined, author: callerOf(origin), unattended: !person.present };
  const parent = await readJob(store.db, origin.from.id);
  if (!parent) throw forbidden("This run's own job no longer exists.");
  return { ...turn, parent, author: parent.author, unattended: parent.unattended === true };
}

/** Someone who may not approve anything sees only the jobs that they asked for. */
export function maySee({ context, author, unattended }: Asker, job: Job): boolean {
  return !unattended || job.author === author || OWNERS_CHANNELS.includes(context.turn.origin.address.channel);
}

/** A run may stop itself, and manage the jobs that it made, but start nothing by hand. */
export function checkMayChange({ parent }: Asker, action: string, job: Job): void {
  if (!parent) return;
  const isOurs = job.lineage?.parent === parent.id || job.lineage?.root === parent.id;
  if (["pause", "remove"].includes(action) && (isOurs || job.id === parent.id)) return;
  if (action === "update" && isOurs && job.state !== "completed") return;
  throw forbidden(
    "A run may only pause or remove its own job, and pause, remove or update the waiting jobs that it made.",
  );
}

/** The job under the asker's limits as well as its own. */
export function bound({ context, unattended }: Asker, job: Job): Job {
  const { address, limits } = context.turn.origin;
  const all = [job.limits, limits, { platforms: [address.channel], lists: [] }].filter((each) => each !== undefined);
  const narrowed: Limits = {
    platforms: [...new Set(all.flatMap(({ platforms }) => platforms))],
    lists: [...new Map(all.flatMap(({ lists }) => lists).map((list) => [canonicalJson(list), list])).values()],
  };
  return { ...job, limits: narrowed, unattended: job.unattended || unattended };
}

/** A job's skills join its prompt whatever its tools are. */
export function checkSkills({ context }: Asker, skills: string[] | undefined): void {
  if (skills?.length && !context.turn.toolbox.resolve("skill_view", {}))
    throw forbidden("Skills are off in this chat.");
}

export function checkSchedule({ config }: Desk, { parent }: Asker, { schedule }: Job): void {
  const allowed = config.cron.allow_agent_scheduling;
  if (parent && allowed === false) throw forbidden("Runs may not schedule: cron.allow_agent_scheduling is false.");
  if (parent && !allowed && schedule.kind !== "once") {
    throw forbidden("A run may schedule one-shots only. This job already repeats by itself if it was meant to.");
  }
  if (schedule.kind === "interval" && schedule.ms < MINUTE) throw forbidden("A job may repeat at most once a minute.");
}

/** The caps on what turns may create. */
export async function checkRoom({ store, runtime }: Desk, { lineage, author }: Job): Promise<void> {
  const jobs = store.db.selectFrom("jobs").selectAll();
  if (!lineage) {
    const live = (await jobs.where("state", "in", ["scheduled", "paused"]).execute()).map(jobOf);
    if (live.filter((job) => job.author === author).length < MAX_PER_AUTHOR) return;
    throw forbidden(`One person may have ${MAX_PER_AUTHOR} jobs. Remove some first.`);
  }
  const family = jobs.where("root", "=", lineage.root).where("created_at", ">", runtime.now() - DAY);
  const recent = (await family.execute()).map(jobOf);
  if (lineage.depth > MAX_DEPTH) throw forbidden(`Jobs made by jobs may go only ${MAX_DEPTH} deep.`);
  if (recent.length >= MAX_PER_DAY) throw forbidden(`A job and its offspring may make ${MAX_PER_DAY} jobs a day.`);
  if (recent.filter((job) => job.lineage?.run === lineage.run).length >= MAX_PER_RUN) {
    throw forbidden(`One run may make ${MAX_PER_RUN} jobs.`);
  }
}

export function forbidden(message: string): TalariaError {
  return new TalariaError("forbidden", message);
}
