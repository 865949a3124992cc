// What people are told about a run.
import type { Config } from "../config/load.ts";
import type { Outgoing } from "../gateway/channel.ts";
import { shorten } from "../runtime/text.ts";
import { localTime } from "../runtime/time.ts";
import { SEND, type Job, type Run } from "./job.ts";
import { BACK_OFF_FROM, pauseAfter } from "./runs.ts";
import { describeDuration, MINUTE } from "./schedule.ts";

const LATE_FROM_MS = MINUTE;
const HELD_UP_FROM_MS = 5 * MINUTE;
const MARKER = /^[\s*_`]*(\[silent\]|silent|no[_ ]reply)[\s*_`.]*$/i;

/** An answer without its silence markers. Empty means that there is nothing to say; a report beside one is kept. */
export function withoutSilence(answer: string): string {
  const lines = answer.trim().split("\n");
  if (MARKER.test(lines[0] ?? "")) lines.shift();
  if (MARKER.test(lines.at(-1) ?? "")) lines.pop();
  return lines
    .join("\n")
    .replace(/^\s*\[silent\]/i, "")
    .trim();
}

export function resultText({ job, dueAt, claimedAt }: Run, output: string, begunAt: number, config: Config): string {
  const isLate = Math.max(claimedAt, begunAt) - dueAt > LATE_FROM_MS;
  const parts = [
    config.cron.wrap_response && job.name !== SEND && `**${job.name}**`,
    isLate && `*Late: this was due ${localTime(dueAt, job.zone).label}.*`,
    output,
  ];
  return parts.filter(Boolean).join("\n\n");
}

/** For a message that was ready in time, but that its channel could not take. */
export function heldUpNote({ job, dueAt }: Run, now: number): Outgoing["ifLate"] {
  const due = localTime(dueAt, job.zone).label;
  const text = `*Late: the message of "${job.name}" was due ${due}, and could not be delivered until now.*`;
  return { after: now + HELD_UP_FROM_MS, text };
}

export function missText({ job, dueAt, error }: Run): string {
  const since = job.schedule.kind === "once" ? "run of" : "runs from";
  const when = localTime(dueAt, job.zone).label;
  return `${titleOf(job)} missed its ${since} ${when}. ${error}${reminderOf(job)}`;
}

export function failureText({ job }: Run, error: string): string {
  const failures = job.failures + 1;
  const isHeldBack = failures >= BACK_OFF_FROM && job.schedule.kind !== "once";
  const streak = `It has failed ${failures} times in a row, so it rests for at least ${describeDuration(pauseAfter(failures))}.`;
  return `${titleOf(job)} failed. ${error}${isHeldBack ? `\n${streak}` : ""}${reminderOf(job)}`;
}

export function titleOf({ name, id }: Job): string {
  return `The job "${name}" (${id})`;
}

/** A one-shot does not come again, so its words are passed on. */
function reminderOf({ schedule, prompt }: Job): string {
  return schedule.kind === "once" && prompt ? `\n${shorten(prompt, 1000).replace(/^/gm, "> ")}` : "";
}
