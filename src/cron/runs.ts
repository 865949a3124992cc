// The stored runs. Each is claimed under its job and due time, in the transaction that moves the job on.
import type { Config } from "../config/load.ts";
import type { Job, Run, RunStatus } from "./job.ts";
import { planned, readJob, saveJob } from "./jobs.ts";
import { DAY, dueAfter, HOUR, MINUTE } from "./schedule.ts";
import { jobOf, runOf, type CronDb } from "./schema.ts";

const CLAIMED_AT_ONCE = 50;
const ONE_SHOT_GRACE_MS = 30 * MINUTE;
const KEEP_MS = 30 * DAY;
/** The record of a run is also what stops it from being repeated after the clock was set back. */
const FEWEST_KEPT = 10;
export const BACK_OFF_FROM = 3;

type Claim = Pick<Run, "job" | "kind" | "dueAt"> & { now: number; status?: RunStatus; error?: string };
export type Ending = Pick<Run, "status" | "output" | "error" | "announcements" | "deliveryError">;

/** How late a job may still run: for a recurring one, half its period, between two minutes and two hours. */
export function graceOf(job: Job, dueAt: number, { cron }: Config): number {
  if (job.graceMs !== undefined) return job.graceMs;
  if (job.schedule.kind === "once") return ONE_SHOT_GRACE_MS;
  if (cron.catch_up_missed) return Number.MAX_SAFE_INTEGER;
  const period = (dueAfter(job, dueAt) ?? Infinity) - dueAt;
  return Math.min(Math.max(period / 2, 2 * MINUTE), 2 * HOUR);
}

/** After this, a run that a restart cut short would be stale. */
export function resumeBy({ job, dueAt, claimedAt }: Run, config: Config): number {
  return Math.max(dueAt + graceOf(job, dueAt, config), claimedAt + ONE_SHOT_GRACE_MS);
}

/** Claims some of what is due, and returns the runs to be made. */
export async function claimDue(db: CronDb, now: number, config: Config): Promise<Run[]> {
  return await db.transaction().execute(async (trx) => {
    const due = trx.selectFrom("jobs").selectAll().where("next_at", "<=", now);
    const runs: Run[] = [];
    for (const row of await due.orderBy("next_at").limit(CLAIMED_AT_ONCE).execute()) {
      const run = await claim(trx, jobOf(row), now, config);
      if (run) runs.push(run);
    }
    return runs;
  });
}

async function claim(trx: CronDb, job: Job, now: number, config: Config): Promise<Run | undefined> {
  const dueAt = job.nextAt ?? now;
  const graceMs = graceOf(job, dueAt, config);
  if (now - dueAt > graceMs) {
    // One record stands for all that was missed. A later time that is still within its grace is claimed next.
    await saveJob(trx, planned(job, dueAfter(job, now - graceMs)), now);
    return await addRun(trx, { job, kind: "miss", dueAt, now, error: "Talaria was not running." });
  }
  const nextAt = dueAfter(job, now);
  if (await isRunning(trx, job.id)) {
    await saveJob(trx, planned(job, nextAt), now);
    const overlap = { job, dueAt, now, error: "The run before it had not ended." };
    // A last time does not come again, so its loss is announced.
    if (nextAt === null) return await addRun(trx, { ...overlap, kind: "miss" });
    return void (await addRun(trx, { ...overlap, kind: "due", status: "skipped" }));
  }
  const run = await addRun(trx, { job, kind: "due", dueAt, now });
  await saveJob(trx, planned({ ...job, runCount: job.runCount + (run ? 1 : 0) }, nextAt), now);
  return run;
}

export async function isRunning(db: CronDb, jobId: string): Promise<boolean> {
  const running = db.selectFrom("job_runs").select("id").where("status", "=", "running").where("job_id", "=", jobId);
  return (await running.where("kind", "!=", "miss").executeTakeFirst()) !== undefined;
}

/** Undefined if it has been claimed before. */
export async function addRun(
  db: CronDb,
  { job, kind, dueAt, now, status = "running", error }: Claim,
): Promise<Run | undefined> {
  const row = await db
    .insertInto("job_runs")
    .values({
      id: `cron:${job.id}:${dueAt}${kind === "due" ? "" : `:${kind}`}`,
      job_id: job.id,
      job: JSON.stringify(job),
      kind,
      due_at: dueAt,
      claimed_at: now,
      finished_at: status === "running" ? null : now,
      status,
      script_started: 0,
      error,
      announcements: "[]",
    })
    .onConflict((conflict) => conflict.column("id").doNothing())
    .returningAll()
    .executeTakeFirst();
  return row && runOf(row);
}

export async function markScriptStarted(db: CronDb, { id }: Run): Promise<void> {
  await db.updateTable("job_runs").set({ script_started: 1 }).where("id", "=", id).execute();
}

/** Records how a run ended, and holds back a job that keeps failing. */
export async function finishRun(db: CronDb, run: Run, ending: Ending, now: number, { cron }: Config): Promise<void> {
  const { status, output, error, announcements, deliveryError } = ending;
  const row = { status, output, error, announcements: JSON.stringify(announcements), delivery_error: deliveryError };
  await db.transaction().execute(async (trx) => {
    await trx
      .updateTable("job_runs")
      .set({ ...row, finished_at: now })
      .where("id", "=", run.id)
      .execute();
    await trimRuns(trx, run.job.id, Math.max(FEWEST_KEPT, Math.floor(cron.output_retention)));
    const job = await readJob(trx, run.job.id);
    const failures = status === "failed" ? (job?.failures ?? 0) + 1 : 0;
    if (!job || status === "missed" || failures === job.failures) return;
    const isRepeating = job.nextAt !== null && job.schedule.kind !== "once";
    const changesPace = isRepeating && Math.max(failures, job.failures) >= BACK_OFF_FROM;
    const next = changesPace ? planned(job, dueAfter(job, now + pauseAfter(failures))) : job;
    await saveJob(trx, { ...next, failures }, now);
  });
}

/** The least time until the next try, after so many failures in a row. */
export function pauseAfter(failures: number): number {
  return failures < BACK_OFF_FROM ? 0 : Math.min(5 * MINUTE * 3 ** (failures - BACK_OFF_FROM), 6 * HOUR);
}

async function trimRuns(db: CronDb, jobId: string, kept: number): Promise<void> {
  const ended = db.selectFrom("job_runs").select("id").where("job_id", "=", jobId).where("finished_at", "is not", null);
  await db
    .deleteFrom("job_runs")
    .where("job_id", "=", jobId)
    .where("finished_at", "is not", null)
    .where("id", "not in", ended.orderBy("finished_at", "desc").limit(kept))
    .execute();
}

export async function readRun(db: CronDb, id: string): Promise<Run | undefined> {
  const row = await db.selectFrom("job_runs").selectAll().where("id", "=", id).executeTakeFirst();
  return row && runOf(row);
}

/** The newest first. */
export async function listRuns(
  db: CronDb,
  { jobId, status, limit }: { jobId?: string; status?: RunStatus; limit?: number },
): Promise<Run[]> {
  let query = db.selectFrom("job_runs").selectAll().orderBy("claimed_at", "desc").orderBy("due_at", "desc");
  if (jobId) query = query.where("job_id", "=", jobId);
  if (status) query = query.where("status", "=", status);
  return (await (limit ? query.limit(limit) : query).execute()).map(runOf);
}

/** Forgets the jobs that ended a month ago, with their runs. */
export async function prune(db: CronDb, now: number): Promise<void> {
  const over = db
    .selectFrom("jobs")
    .selectAll()
    .where("state", "in", ["completed", "removed"])
    .where("updated_at", "<", now - KEEP_MS);
  await db.transaction().execute(async (trx) => {
    const old = (await trx.executeQuery(over)).rows.map(jobOf).filter(({ imported }) => !imported);
    for (const { id } of old) await trx.deleteFrom("jobs").where("id", "=", id).execute();
    await trx
      .deleteFrom("job_runs")
      .where("finished_at", "<", now - KEEP_MS)
      .where("job_id", "not in", trx.selectFrom("jobs").select("id").where("state", "in", ["scheduled", "paused"]))
      .execute();
  });
}
