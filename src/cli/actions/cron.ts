import { randomBytes } from "node:crypto";
import type { Command } from "commander";
import { textList } from "../../config/fields.ts";
import { addJob, changed, describeJob, grantsByJob, newJob, paused, removeJob, resumed } from "../../cron/edit.ts";
import { revokeGrants, updateJob, type Changes, type Desk } from "../../cron/edit.ts";
import type { Job } from "../../cron/job.ts";
import { findJob, listJobs } from "../../cron/jobs.ts";
import { describeSchedule, parseDuration } from "../../cron/schedule.ts";
import { localTime } from "../../runtime/time.ts";
import { isGatewayRunning } from "../gateway-lock.ts";
import { badUsage, print, printJson, printTable, say } from "../output.ts";
import { NO_GATEWAY, withJobs } from "../with-jobs.ts";

interface Options extends Pick<Changes, "name" | "schedule" | "prompt" | "deliver" | "failureDeliver" | "script"> {
  agent?: boolean;
  skill?: string[];
  addSkill?: string[];
  removeSkill?: string[];
  clearSkills?: boolean;
  toolsets?: string;
  model?: string;
  provider?: string;
  repeat?: number;
  timezone?: string;
  grace?: string;
  continuity?: boolean;
}

export const create = withJobs(async (desk, command) => {
  const [schedule, prompt] = command.processedArgs as [string, string | undefined];
  const draft = newJob(desk, randomBytes(6).toString("hex"), { ...changesOf(command.opts()), schedule, prompt });
  const job = command.opts().paused ? paused(draft) : draft;
  const namesake = await findJob(desk.store.db, job.name).catch(() => undefined);
  await addJob(desk, job);
  await show(desk, command, job);
  if (namesake?.state === "scheduled")
    say(`warning: ${namesake.id} has the same name, and still runs. To drop it: talaria cron remove ${namesake.id}`);
});

export const edit = withJobs(async (desk, command) => {
  const { id } = await named(desk, command);
  if (Object.keys(command.opts()).length === 0) throw badUsage("Say what to change.", "See: talaria cron edit --help");
  const job = await updateJob(desk, id, (old) => changed(desk, old, changesOf(command.opts(), old)));
  if (command.opts().revoke) await revokeGrants(desk, id);
  await show(desk, command, job);
});

export const pause = withJobs(async (desk, command) => {
  await show(desk, command, await updateJob(desk, (await named(desk, command)).id, paused));
});

export const resume = withJobs(async (desk, command) => {
  const { id } = await named(desk, command);
  await show(desk, command, await updateJob(desk, id, (job) => resumed(job, desk.runtime.now())));
});

export const remove = withJobs(async (desk, command) => {
  const job = await named(desk, command);
  await removeJob(desk, job);
  say(`Removed ${job.id} (${job.name}).`);
});

export const list = withJobs(async (desk, command) => {
  const jobs = await listJobs(desk.store.db, { all: command.opts().all === true });
  const grantsOf = await grantsByJob(desk);
  if (command.opts().json) return printJson(jobs.map((job) => asJson(job, grantsOf(job.id))));
  if (jobs.length === 0) return say('There is no job. Make one with: talaria cron create "daily at 8" "PROMPT"');
  printTable(
    ["ID", "NAME", "SCHEDULE", "NEXT RUN", "DELIVER", "FAILURES", "ALWAYS ALLOWED"],
    jobs.map((job) => [
      job.id,
      job.name,
      describeSchedule(job.schedule),
      job.nextAt === null ? job.state : localTime(job.nextAt, job.zone).label,
      job.deliver,
      job.failures > 0 ? String(job.failures) : "",
      grantsOf(job.id).join(", "),
    ]),
  );
  if (!isGatewayRunning(desk.runtime)) say(NO_GATEWAY);
});

function named({ store }: Desk, command: Command): Promise<Job> {
  return findJob(store.db, command.processedArgs[0] as string);
}

async function show(desk: Desk, command: Command, job: Job): Promise<void> {
  if (command.opts().json) printJson(asJson(job, (await grantsByJob(desk))(job.id)));
  else print(describeJob(desk, job));
  if (job.nextAt !== null && !isGatewayRunning(desk.runtime)) say(NO_GATEWAY);
}

function changesOf(options: Options, old?: Job): Changes {
  const { name, schedule, prompt, deliver, failureDeliver, script, agent, toolsets, grace, continuity } = options;
  const graceMs = grace ? parseDuration(grace.toLowerCase()) : 0;
  if (grace && !graceMs) throw badUsage(`"${grace}" is not a duration.`, "Write it like 90s, 10m or 2h.");
  const skills = [...(options.skill ?? (options.clearSkills ? [] : (old?.skills ?? []))), ...(options.addSkill ?? [])];
  const sources = old?.contextFrom?.filter((source) => source !== "self") ?? [];
  const { model = old?.model?.model, provider = old?.model?.provider } = options;
  return {
    name,
    schedule,
    prompt,
    deliver,
    failureDeliver,
    script,
    noAgent: agent === undefined ? undefined : !agent,
    skills: [...new Set(skills)].filter((skill) => !options.removeSkill?.includes(skill)),
    toolsets: toolsets === undefined ? undefined : textList.parse(toolsets),
    model: { model: model || undefined, provider: provider || undefined },
    times: options.repeat,
    zone: options.timezone,
    graceMs: grace === undefined ? undefined : graceMs,
    contextFrom: continuity === undefined ? undefined : [...sources, ...(continuity ? ["self"] : [])],
  };
}

function asJson(job: Job, grants: string[]): object {
  const { id, name, state, prompt, script, skills, toolsets, deliver, origin, failures } = job;
  return {
    id,
    name,
    state,
    schedule: describeSchedule(job.schedule),
    timezone: job.zone,
    next_run_at: job.nextAt === null ? null : new Date(job.nextAt),
    prompt,
    no_agent: job.noAgent === true,
    script,
    skills,
    toolsets,
    ...job.model,
    deliver,
    origin,
    repeat: job.times,
    runs: job.runCount,
    failures,
    made_by: job.lineage?.parent ?? job.author,
    grants,
  };
}
