import { randomBytes } from "node:crypto";
import { text as readAll } from "node:stream/consumers";
import { newJob, requestRun, type Desk } from "../../cron/edit.ts";
import { SEND, type Run } from "../../cron/job.ts";
import { findJob } from "../../cron/jobs.ts";
import { listRuns, readRun } from "../../cron/runs.ts";
import { DAY } from "../../cron/schedule.ts";
import { checkTargets, nameOf } from "../../cron/targets.ts";
import { fatesOf, type Fate } from "../../gateway/announcements.ts";
import { TalariaError } from "../../runtime/errors.ts";
import { shorten } from "../../runtime/text.ts";
import { localTime, sleep } from "../../runtime/time.ts";
import { isGatewayRunning } from "../gateway-lock.ts";
import { badUsage, print, printJson, printTable, say } from "../output.ts";
import { NO_GATEWAY, withJobs } from "../with-jobs.ts";

const CHECK_MS = 100;
const DELIVERY_WAIT_MS = 30_000;

export const run = withJobs(async (desk, command) => {
  const asked = await requestRun(desk, await findJob(desk.store.db, command.processedArgs[0] as string));
  if (!isGatewayRunning(desk.runtime)) return say(`It will run if the gateway starts soon. ${NO_GATEWAY}`);
  if (!command.opts().wait) return say("It is running.");
  const ended = await endOf(desk, asked);
  if (ended.error !== null) throw new TalariaError("run_failed", ended.error);
  if (ended.output) print(ended.output);
  else say("It had nothing to say.");
  await awaitDelivery(desk, ended);
});

/** A message is the one run of a job that is never stored. */
export const send = withJobs(async (desk, command) => {
  const [given] = command.processedArgs as [string | undefined];
  const { to } = command.opts<{ to: string }>();
  if (checkTargets(to, undefined, desk.places).length === 0) {
    throw badUsage("There is no chat to send to.", "Name one with --to discord:<channel id>, or set a home chat.");
  }
  const prompt = given ?? (process.stdin.isTTY ? "" : await readAll(process.stdin));
  if (prompt.trim() === "") throw badUsage("The message is empty.");
  const message = { schedule: "in 1s", name: SEND, prompt, noAgent: true, deliver: to, graceMs: 365 * DAY };
  const asked = await requestRun(desk, newJob(desk, randomBytes(6).toString("hex"), message));
  if (!isGatewayRunning(desk.runtime)) return say(`The message is kept until the gateway starts. ${NO_GATEWAY}`);
  await awaitDelivery(desk, await endOf(desk, asked));
});

export const history = withJobs(async ({ store, gatewayDb }, command) => {
  const [given] = command.processedArgs as [string | undefined];
  const jobId = given && (await findJob(store.db, given)).id;
  const runs: (Run & { fates: Fate[] })[] = [];
  for (const each of await listRuns(store.db, { jobId, limit: command.opts<{ limit: number }>().limit })) {
    runs.push({ ...each, fates: await fatesOf(gatewayDb, each.announcements) });
  }
  if (command.opts().json) return printJson(runs.map(asJson));
  if (runs.length === 0) return say("Nothing has run yet.");
  printTable(
    ["DUE", "JOB", "STATUS", "DELIVERY", "OUTPUT"],
    runs.map(({ dueAt, job, status, fates, deliveryError, error, output }) => [
      localTime(dueAt, job.zone).label,
      job.name,
      status,
      [...new Set([...fates.map((fate) => fate.status), ...(deliveryError ? ["failed"] : [])])].join(", "),
      shorten(error ?? output ?? "", 80),
    ]),
  );
});

async function endOf({ store, runtime }: Desk, { id }: Run): Promise<Run> {
  while (isGatewayRunning(runtime)) {
    await sleep(CHECK_MS);
    const current = await readRun(store.db, id);
    if (current && current.status !== "running") return current;
  }
  throw new TalariaError("gateway_stopped", "The gateway has stopped. It will take this up when it starts again.");
}

async function awaitDelivery({ gatewayDb }: Desk, { announcements, deliveryError }: Run): Promise<void> {
  for (let waited = 0; waited < DELIVERY_WAIT_MS; waited += CHECK_MS) {
    const fates = await fatesOf(gatewayDb, announcements);
    const refusal = deliveryError ?? fates.find(({ error }) => error)?.error;
    if (refusal) throw new TalariaError("undeliverable", `It was not delivered everywhere. ${refusal}`);
    if (fates.every(({ status }) => status === "delivered")) return;
    await sleep(CHECK_MS);
  }
  say("It has not been delivered yet. The gateway keeps trying.");
}

function asJson(run: Run & { fates: Fate[] }): object {
  return {
    job: run.job.id,
    name: run.job.name,
    status: run.status,
    manual: run.kind === "manual",
    due_at: new Date(run.dueAt),
    started_at: new Date(run.claimedAt),
    finished_at: run.finishedAt === null ? null : new Date(run.finishedAt),
    output: run.output,
    error: run.error,
    deliveries: run.fates.map((fate) => ({ to: nameOf(fate), status: fate.status, error: fate.error })),
    delivery_error: run.deliveryError,
  };
}
