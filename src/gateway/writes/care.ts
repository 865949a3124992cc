// The one way in which a turn changes what later conversations are told. After untrusted input, a person decides.
import { join, sep } from "node:path";
import type { Change } from "../../agent/change.ts";
import type { ToolContext, ToolResult } from "../../agent/tool.ts";
import { untrustedInput } from "../../agent/trust.ts";
import type { Turn } from "../../agent/turn.ts";
import { callerOf } from "../person.ts";
import type { Db } from "../schema.ts";
import { Ledger, reportOf, type Write } from "./ledger.ts";

export async function writeWithCare(db: Db, change: Change, context: ToolContext): Promise<ToolResult> {
  const { turn } = context;
  const ledger = new Ledger({ runtime: turn.runtime, db });
  const person = callerOf(turn.origin);
  const untrusted = untrustedInput(turn) ?? null;
  const { right, alwaysAsks } = ruleFor(turn, change);
  const needsApproval = untrusted !== null || alwaysAsks;
  const asks = needsApproval && !(await turn.person.hasGranted(right));
  const source = { call: context.key, conversation: turn.origin.conversation, person, untrusted };
  const write = await ledger.hold(change, source, { bounded: asks });

  const decision = asks && write.state === "held" ? await ask(context, right, write) : "once";
  if (decision === undefined) {
    turn.notify(
      `A write to ${reportOf(write).file} is held as number ${write.id}. See it with \`/memory held\` or \`talaria memory held\`.`,
    );
    return { text: `Not saved yet: it is held as write ${write.id} until a person approves it. Say so; do not retry.` };
  }
  if (decision === "deny") {
    await ledger.reject(write.id, person);
    return { text: "Not saved: the person refused. Do not try to do it in another way.", isError: true };
  }
  if (decision === "always") await turn.person.grant(right);
  try {
    await ledger.approve(write.id, needsApproval ? person : null);
  } catch (error) {
    await ledger.reject(write.id, null);
    throw error;
  }
  return { text: "Saved." };
}

/** `right` is what "always" grants. It is never the name of a tool that writes other files too. */
function ruleFor({ runtime, config }: Turn, { kind, path }: Change): { right: string; alwaysAsks: boolean } {
  if (kind === "entry") return { right: "memory", alwaysAsks: config.memory.write_approval };
  if (path.startsWith(join(runtime.home, "skills") + sep))
    return { right: "skill_manage", alwaysAsks: config.skills.write_approval };
  return { right: "write_instructions", alwaysAsks: config.memory.write_approval };
}

async function ask({ approve }: ToolContext, right: string, write: Write): ReturnType<Turn["person"]["approve"]> {
  const { file, removes, adds, movesTo, untrusted } = reportOf(write);
  const shown = { file, removes, adds, movesTo, afterReading: untrusted ?? undefined };
  return await approve?.({ id: `write-${write.id}`, tool: right, arguments: shown, expiresAt: Infinity });
}
