import type { Kysely, Selectable } from "kysely";
import type { Runtime } from "../runtime/runtime.ts";
import { key, required } from "../store/columns.ts";
import { openStore, type OpenOptions, type Store } from "../store/database.ts";
import type { Definition, Job, Run } from "./job.ts";

export interface CronTables {
  jobs: {
    id: string;
    /** In lower case, for look-ups. */
    name: string;
    definition: string;
    state: Job["state"];
    next_at: number | null;
    run_count: number;
    failures: number;
    /** Of a job that a run made. */
    root: string | null;
    created_at: number;
    updated_at: number;
  };
  job_runs: {
    id: string;
    job_id: string;
    job: string;
    kind: Run["kind"];
    due_at: number;
    claimed_at: number;
    finished_at: number | null;
    status: Run["status"];
    script_started: number;
    output: string | null;
    error: string | null;
    announcements: string;
    delivery_error: string | null;
  };
  /** The files whose jobs have been adopted. */
  job_adoptions: { file: string };
}

export type CronDb = Kysely<CronTables>;
export type CronStore = Store<CronTables>;

/** Announced when a job was changed, or a run was asked for. */
export const JOBS_CHANGED = "jobs";

export function openCronStore(runtime: Runtime, options?: OpenOptions): Promise<CronStore> {
  return openStore(runtime, { name: "cron", folder: "cron", migrations: [createTables] }, options);
}

async function createTables({ schema }: Kysely<unknown>): Promise<void> {
  const statements = [
    schema
      .createTable("jobs")
      .addColumn("id", "text", key)
      .addColumn("name", "text", required)
      .addColumn("definition", "text", required)
      .addColumn("state", "text", required)
      .addColumn("next_at", "bigint")
      .addColumn("run_count", "integer", required)
      .addColumn("failures", "integer", required)
      .addColumn("root", "text")
      .addColumn("created_at", "bigint", required)
      .addColumn("updated_at", "bigint", required),
    schema.createIndex("jobs_by_next").on("jobs").column("next_at"),
    schema.createIndex("jobs_by_root").on("jobs").columns(["root", "created_at"]),
    schema
      .createTable("job_runs")
      .addColumn("id", "text", key)
      .addColumn("job_id", "text", required)
      .addColumn("job", "text", required)
      .addColumn("kind", "text", required)
      .addColumn("due_at", "bigint", required)
      .addColumn("claimed_at", "bigint", required)
      .addColumn("finished_at", "bigint")
      .addColumn("status", "text", required)
      .addColumn("script_started", "integer", required)
      .addColumn("output", "text")
      .addColumn("error", "text")
      .addColumn("announcements", "text", required)
      .addColumn("delivery_error", "text"),
    schema.createIndex("job_runs_by_job").on("job_runs").columns(["job_id", "claimed_at"]),
    schema.createIndex("job_runs_by_status").on("job_runs").columns(["status", "job_id"]),
    schema.createTable("job_adoptions").addColumn("file", "text", key),
  ];
  for (const statement of statements) await statement.execute();
}

export function jobOf(row: Selectable<CronTables["jobs"]>): Job {
  const { id, state, next_at, run_count, failures } = row;
  return { ...(JSON.parse(row.definition) as Definition), id, state, nextAt: next_at, runCount: run_count, failures };
}

export function runOf(row: Selectable<CronTables["job_runs"]>): Run {
  const { id, kind, status, output, error } = row;
  return {
    id,
    job: JSON.parse(row.job) as Job,
    kind,
    dueAt: row.due_at,
    claimedAt: row.claimed_at,
    finishedAt: row.finished_at,
    status,
    scriptStarted: row.script_started === 1,
    output,
    error,
    announcements: JSON.parse(row.announcements) as string[],
    deliveryError: row.delivery_error,
  };
}
