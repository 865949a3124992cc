// The work of the `cronjob` tool.
import * as z from "zod";
import type { ToolContext, ToolResult } from "../agent/tool.ts";
import { amount, choice, flag, text, textList } from "../config/fields.ts";
import type { FeatureParts } from "../gateway/feature.ts";
import { stableId } from "../gateway/ids.ts";
import { TalariaError } from "../runtime/errors.ts";
import type { JsonObject } from "../runtime/json.ts";
import { shorten } from "../runtime/text.ts";
import { needsReview, seekConsent, tellOwner } from "./consent.ts";
import { addJob, changed, describeJob, newJob, paused, removeJob, requestRun, resumed } from "./edit.ts";
import { revokeGrants, updateJob, type Changes, type Desk } from "./edit.ts";
import type { Job } from "./job.ts";
import { findJob, listJobs, readJob } from "./jobs.ts";
import { askerOf, bound, checkMayChange, checkRoom, checkSchedule, checkSkills, maySee, type Asker } from "./rights.ts";
import type { CronStore } from "./schema.ts";
import { placesOf } from "./targets.ts";

const MAX_LISTED = 50;
const HELD = "Nobody here can approve it, so it waits for the owner to resume it. Say so; do not retry.";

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
  if (args.action === "create") {
    const made = await create(desk, asker, args);
    const isHeld = made.state === "paused" && !args.paused;
    return { text: `Created ${describeJob(desk, made)}${isHeld ? ` ${HELD}` : ""}` };
  }
  if (args.action === "list") return { text: await list(desk, asker, args.job_id) };

  const job = await visibleJob(desk, asker, args.job_id);
  checkMayChange(asker, args.action, job);
  switch (args.action) {
    case "update":
      return { text: `Updated ${describeJob(desk, await update(desk, asker, job, args))}` };
    case "pause":
      return { text: describeJob(desk, await pause(desk, asker, job)) };
    case "resume":
      return { text: describeJob(desk, await resume(desk, asker, job, args)) };
    case "remove":
      tellOwner(desk, asker, "removed", await removeJob(desk, job));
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
  function drafted(): Job {
    const job = bound(asker, newJob(desk, id, changes));
    return args.paused || (needsReview(asker, job) && !context.approve) ? paused(job) : job;
  }
  const draft = drafted();
  checkSchedule(desk, asker, draft);
  await checkRoom(desk, draft);
  await seekConsent(desk, asker, draft, undefined, args);
  // Its id comes from the call, so after a crash the call can safely be made again.
  await context.turn.transcript.markStarted(undefined);
  // Its first time may have passed while a person was deciding.
  const job = drafted();
  await addJob(desk, job);
  if (job.state === "paused" || !needsReview(asker, job)) tellOwner(desk, asker, "made", job);
  return job;
}

async function pause(desk: Desk, asker: Asker, { id }: Job): Promise<Job> {
  const job = await updateJob(desk, id, paused);
  tellOwner(desk, asker, "paused", job);
  return job;
}

async function resume(desk: Desk, asker: Asker, old: Job, args: Arguments): Promise<Job> {
  const { now } = desk.runtime;
  await seekConsent(desk, asker, resumed(old, now()), old, args);
  const job = await updateJob(desk, old.id, (current) => resumed(current, now()));
  if (!needsReview(asker, job)) tellOwner(desk, asker, "resumed", job);
  return job;
}

async function update(desk: Desk, asker: Asker, old: Job, args: Arguments): Promise<Job> {
  const changes = await changesOf(desk, asker, args);
  const draft = changed(desk, old, changes);
  if (changes.schedule || asker.parent) checkSchedule(desk, asker, draft);
  await seekConsent(desk, asker, draft, old, args);
  // A run reads its job's name too.
  const workOf = ({ name, prompt, noAgent, script, skills, toolsets, contextFrom }: Job): string =>
    JSON.stringify([name, prompt, Boolean(noAgent), script, skills, toolsets, contextFrom]);
  // What a person granted was for the work as it was.
  const isRewritten = workOf(draft) !== workOf(old);
  if (isRewritten) await revokeGrants(desk, old.id);
  const job = await updateJob(desk, old.id, (now) => changed(desk, isRewritten ? bound(asker, now) : now, changes));
  if (!needsReview(asker, job)) tellOwner(desk, asker, "changed", job, old);
  return job;
}

async function changesOf(desk: Desk, asker: Asker, args: Arguments): Promise<Changes> {
  const { schedule, prompt, name, deliver, skills, script, continuity } = args;
  checkSkills(asker, skills);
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
