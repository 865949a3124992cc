// A run as a message for the gateway's inbox.
import { skillsText } from "../agent/skills/load.ts";
import type { Incoming } from "../gateway/channel.ts";
import { shorten } from "../runtime/text.ts";
import { localTime } from "../runtime/time.ts";
import { CRON, type Run } from "./job.ts";
import { listRuns, resumeBy } from "./runs.ts";
import type { CronParts } from "./scheduler.ts";

const MAX_CONTEXT = 8000;
const GUIDE =
  "This is the run of a scheduled job. Do its work now, and do not schedule it again. Your final answer is delivered " +
  "for you. If there is nothing to report, answer only [SILENT].";

export async function messageOf(parts: CronParts, run: Run, scriptOutput: string | undefined): Promise<Incoming> {
  const { job, id } = run;
  const config = parts.config();
  const { model, model_provider: provider } = config.cron;
  const earlier: string[] = [];
  for (const source of job.contextFrom ?? []) {
    const [last] = await listRuns(parts.db, { jobId: source === "self" ? job.id : source, status: "ok", limit: 1 });
    if (last?.output) earlier.push(quoted(`The last output of "${last.job.name}"`, shorten(last.output, MAX_CONTEXT)));
  }
  const pieces = [
    // It comes first, so that no prompt is taken for a command.
    `[Job "${job.name}", due ${localTime(run.dueAt, job.zone).label}]`,
    job.skills?.length && skillsText(parts.runtime, config, job.skills),
    ...earlier,
    scriptOutput !== undefined && quoted("Its script printed", scriptOutput),
    job.prompt,
  ];
  const { platforms = [], lists = [] } = job.limits ?? {};
  return {
    key: id,
    conversation: id,
    from: { id: job.id, name: job.name },
    address: { channel: CRON, chat: id },
    text: pieces.filter(Boolean).join("\n\n"),
    prompt: GUIDE,
    model: [job.model, { model, provider }].find((choice) => choice?.model ?? choice?.provider),
    limits: { platforms, lists: job.toolsets ? [...lists, job.toolsets] : lists },
    untrusted: true,
    room: job.id,
    resumeBy: resumeBy(run, config),
  };
}

function quoted(heading: string, text: string): string {
  return `[${heading}]\n${text.replace(/^/gm, "> ")}`;
}
