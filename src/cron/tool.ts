// The work of the `cronjob` tool.
import * as z from "zod";
import type { ToolContext, ToolResult } from "../agent/tool.ts";
import { amount, choice, flag, text, textList } from "../config/fields.ts";
import type { FeatureParts } from "../gateway/feature.ts";
import { stableId } from "../gateway/ids.ts";
import { TalariaError } from "../runtime/errors.ts";
import type { JsonObject } from "../runtime/json.ts";
import { shorten } from "../runtime/text.ts";
import { addJob, changed, describeJob, newJob, paused, removeJob, requestRun, resumed } from "./edit.ts";
import { revokeGrants, updateJob, type Changes, type Desk } from "./edit.ts";
import type { Job } from "./job.ts";
import { findJob, listJobs, readJob } from "./jobs.ts";
import { askerOf, bound, checkMayChange, checkRoom, checkSchedule, maySee, seekConsent, type Asker } from "./rights.ts";
import type { CronStore } from "./schema.ts";
import { placesOf } from "./targets.ts";

const MAX_LISTED = 50;

const Arguments = z
  .object({
    job_id: text,
    schedule: text,
    prompt: text,
    name: text,
    no_agent: flag,
    deliver: text,
    failure_deliver: text,
    repeat: amount.transform(Math.floor),
    timezone: text,
    skills: textList,
    enabled_toolsets: textList,
    script: text,
    continuity: flag,
    context_from: textList,
    paused: flag,
  })
  .partial()
  .extend({ action: choice(["create", "list", "update", "pause", "resume", "remove", "run"]) });
type Arguments = z.output<typeof Arguments>;

export async function callTool(
  { runtime, config, db }: FeatureParts,
  store: CronStore,
  raw: JsonObject,
  context: ToolContext,
): Promise<ToolResult> {
  // Some models fill in every parameter, with null or nothing. Only a script is taken away like that.
  const given = Object.entries(raw).filter(([name, value]) => value !== null && (value !== "" || name === "script"));
  const { data: args, error } = Arguments.safeParse(Object.fromEntries(given));
  if (!args) return { text: z.prettifyError(error), isError: true };
  const desk = { runtime, config: config(), store, gatewayDb: db, places: await placesOf(config(), db) };
  const asker = await askerOf(desk, context);
  if (args.action === "create") return { text: `Created ${describeJob(desk, await create(desk, asker, args))}` };
  if (args.action === "list") return { text: await list(desk, asker, args.job_id) };

  const job = await visibleJob(desk, asker, args.job_id);
  checkMayChange(asker, args.action, job);
  switch (args.action) {
    case "update":
      return { text: `Updated ${describeJob(desk, await update(desk, asker, job, args))}` };
    case "pause":
      return { text: describeJob(desk, await updateJob(desk, job.id, paused)) };
    case "resume":
      return { text: describeJob(desk, await updateJob(desk, job.id, (old) => resumed(old, runtime.now()))) };
    case "remove":
      await removeJob(desk, job);
      return { text: `Removed "${job.name}".` };
    case "run":
      await requestRun(desk, job);
      return { text: `The gateway will run "${job.name}" now, and deliver its result as usual.` };
  }
}

async function create(desk: Desk, asker: Asker, args: Arguments): Promise<Job> {
  const { parent, author, context } = asker;
  const id = stableId(context.key).slice(0, 12);
  const made = await readJob(desk.store.db, id);
  if (made) return made;

  const { address, conversation } = context.turn.origin;
  const changes = { ...(await changesOf(desk, asker, args)), author };
  if (parent) {
    const { root = parent.id, depth = 0 } = parent.lineage ?? {};
    changes.lineage = { parent: parent.id, run: conversation, root, depth: depth + 1 };
    changes.origin = parent.origin;
    changes.zone ??= parent.zone;
    changes.failureDeliver ??= parent.failureDeliver;
    if ((changes.deliver ?? "origin") === "origin") changes.deliver = parent.deliver;
  } else if (desk.places.some(({ name }) => name === address.channel)) {
    changes.origin = { channel: address.channel, chat: address.chat };
  }
  const draft = bound(asker, newJob(desk, id, changes));
  checkSchedule(desk, asker, draft);
  await checkRoom(desk, draft);
  await seekConsent(desk, asker, draft, undefined, args);
  // Its id comes from the call, so after a crash the call can safely be made again.
  await context.turn.transcript.markStarted(undefined);
  const job = args.paused ? paused(draft) : draft;
  await addJob(desk, job);
  return job;
}

async function update(desk: Desk, asker: Asker, old: Job, args: Arguments): Promise<Job> {
  const changes = await changesOf(desk, asker, args);
  const draft = changed(desk, old, changes);
  if (changes.schedule || asker.parent) checkSchedule(desk, asker, draft);
  await seekConsent(desk, asker, draft, old, args);
  const workOf = ({ prompt, noAgent, script, skills, toolsets, contextFrom }: Job): string =>
    JSON.stringify([prompt, Boolean(noAgent), script, skills, toolsets, contextFrom]);
  // What a person granted was for the work as it was.
  const isRewritten = workOf(draft) !== workOf(old);
  if (isRewritten) await revokeGrants(desk, old.id);
  return await updateJob(desk, old.id, (job) => changed(desk, isRewritten ? bound(asker, job) : job, changes));
}

async function changesOf(desk: Desk, asker: Asker, args: Arguments): Promise<Changes> {
  const { schedule, prompt, name, deliver, skills, script, continuity } = args;
  const sources = continuity ? ["self"] : [];
  for (const source of args.context_from ?? []) {
    sources.push(source === "self" ? source : (await visibleJob(desk, asker, source)).id);
  }
  return {
    schedule,
    prompt,
    name,
    deliver,
    skills,
    script,
    noAgent: args.no_agent,
    failureDeliver: args.failure_deliver,
    times: args.repeat,
    zone: args.timezone,
    toolsets: args.enabled_toolsets,
    contextFrom: (continuity ?? args.context_from) === undefined ? undefined : [...new Set(sources)],
  };
}

/** With a job named, that one with its whole prompt. */
async function list(desk: Desk, asker: Asker, named: string | undefined): Promise<string> {
  const jobs = named ? [await visibleJob(desk, asker, named)] : await listJobs(desk.store.db);
  const visible = jobs.filter((job) => maySee(asker, job));
  const lines = visible.slice(0, MAX_LISTED).map((job) => {
    const work = [job.script && `script ${job.script}`, named ? job.prompt : shorten(job.prompt, 200)];
    return `${describeJob(desk, job)}\n  ${work.filter(Boolean).join("; ")}`;
  });
  if (visible.length > MAX_LISTED) lines.push(`And ${visible.length - MAX_LISTED} later ones.`);
  return lines.join("\n") || "There are no jobs.";
}

async function visibleJob({ store }: Desk, asker: Asker, named: string | undefined): Promise<Job> {
  if (!named) throw new TalariaError("bad_usage", "Give a job_id.");
  const job = await findJob(store.db, named);
  if (maySee(asker, job)) return job;
  throw new TalariaError("forbidden", "That job is someone else's.");
}
