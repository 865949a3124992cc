// The stored jobs.
import { TalariaError } from "../runtime/errors.ts";
import type { Job } from "./job.ts";
import { jobOf, type CronDb } from "./schema.ts";

export async function saveJob(db: CronDb, job: Job, now: number): Promise<void> {
  const { id, state, nextAt, runCount, failures, ...definition } = job;
  const row = {
    name: job.name.toLowerCase(),
    definition: JSON.stringify(definition),
    state,
    next_at: nextAt,
    run_count: runCount,
    failures,
    updated_at: now,
  };
  await db
    .insertInto("jobs")
    .values({ ...row, id, root: job.lineage?.root ?? null, created_at: now })
    .onConflict((conflict) => conflict.column("id").doUpdateSet(row))
    .execute();
}

/** The job as it stands with `nextAt` as its next run. With none, or with all its runs done, it is completed. */
export function planned(job: Job, nextAt: number | null): Job {
  const isOver = nextAt === null || job.runCount >= (job.times ?? Infinity);
  return isOver ? { ...job, state: "completed", nextAt: null } : { ...job, state: "scheduled", nextAt };
}

/** Removed ones too. */
export async function readJob(db: CronDb, id: string): Promise<Job | undefined> {
  const row = await db.selectFrom("jobs").selectAll().where("id", "=", id).executeTakeFirst();
  return row && jobOf(row);
}

/** By id, or by name in any letter case. A name means a completed job only if no other has it. */
export async function findJob(db: CronDb, given: string): Promise<Job> {
  const byId = await readJob(db, given);
  if (byId && byId.state !== "removed") return byId;
  const named = await db
    .selectFrom("jobs")
    .selectAll()
    .where("name", "=", given.trim().toLowerCase())
    .where("state", "!=", "removed")
    .execute();
  const live = named.filter(({ state }) => state !== "completed");
  const [row, ...others] = live.length > 0 ? live : named;
  if (!row) throw new TalariaError("job_not_found", `There is no job "${given}".`, { hint: "List the jobs first." });
  if (others.length === 0) return jobOf(row);
  throw new TalariaError("job_ambiguous", `Several jobs are named "${given}".`, {
    hint: `Give one of their ids: ${[row, ...others.slice(0, 9)].map(({ id }) => id).join(", ")}`,
  });
}

/** The soonest first. */
export async function listJobs(db: CronDb, { all = false } = {}): Promise<Job[]> {
  const rows = await db
    .selectFrom("jobs")
    .selectAll()
    .where("state", "in", all ? ["scheduled", "paused", "completed"] : ["scheduled", "paused"])
    .orderBy("next_at", (order) => order.asc().nullsLast())
    .orderBy("created_at")
    .execute();
  return rows.map(jobOf);
}
