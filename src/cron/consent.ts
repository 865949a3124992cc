// When a person is asked, or the owner told, about what a turn does with a job.
import type { JsonObject } from "../runtime/json.ts";
import { describeJob, type Desk } from "./edit.ts";
import type { Job } from "./job.ts";
import { forbidden, type Asker } from "./rights.ts";
import { nameOf, resolveTargets } from "./targets.ts";

/**
 * A prompt that a model follows again and again steers the agent as memory does, so after untrusted input a person
 * decides. A run is not asked: it gets this far only with `cron.allow_agent_scheduling`.
 */
export function needsReview({ untrusted, parent }: Asker, { schedule, noAgent }: Job): boolean {
  return untrusted !== undefined && !parent && schedule.kind !== "once" && !noAgent;
}

/** Throws unless a person approves all that needs it. `old` is the job as it is stored, if it is. */
export async function seekConsent(
  desk: Desk,
  asker: Asker,
  job: Job,
  old: Job | undefined,
  args: JsonObject,
): Promise<void> {
  const { approve, turn, key } = asker.context;
  // One that is made paused is reviewed when it is resumed.
  const onceOnly = needsReview(asker, job) && (old !== undefined || job.state !== "paused");
  const needs = [...addedRights(desk, asker, job, old), ...(onceOnly ? ["follow this prompt again and again"] : [])];
  const tool = `cronjob (${needs.join(", ")})`;
  if (needs.length === 0 || (await turn.person.hasGranted(tool))) return;

  const whole = { job: describeJob(desk, job), prompt: job.prompt, skills: job.skills, afterReading: asker.untrusted };
  const shown = onceOnly ? { ...args, ...whole } : args;
  const decision = await approve?.({ id: key, tool, arguments: shown, expiresAt: Infinity, onceOnly });
  if (decision === "always") await turn.person.grant(tool);
  else if (decision !== "once") throw forbidden(`Not done: no person approved that a job may ${needs.join(" and ")}.`);
}

/** A turn cannot run a script, or write in a chat other than its own and the home chat. */
function addedRights({ places }: Desk, { context, parent }: Asker, job: Job, old: Job | undefined): string[] {
  const chatsOf = (of: Job | undefined): string[] =>
    of ? resolveTargets(`${of.deliver},${of.failureDeliver ?? ""}`, of.origin, places).chats.map(nameOf) : [];
  const homes = resolveTargets("all", undefined, places).chats;
  const open = [...[context.turn.origin.address, ...homes].map(nameOf), ...chatsOf(parent), ...chatsOf(old)];
  const rights = chatsOf(job).flatMap((chat) => (open.includes(chat) ? [] : [`deliver to ${chat}`]));
  return job.script && job.script !== old?.script ? [...rights, `run the script ${job.script}`] : rights;
}

/** For what was done to a recurring job after untrusted input with nobody asked, such as stopping an alarm. */
export function tellOwner(desk: Desk, { context, untrusted, parent }: Asker, deed: string, job: Job, old = job): void {
  if (untrusted === undefined || [job, old].every(({ schedule }) => schedule.kind === "once")) return;
  const who = parent ? `A run of "${parent.name}"` : `After reading ${untrusted}, the agent`;
  context.turn.notify(`${who} ${deed} a recurring job: ${describeJob(desk, job)}`);
}
