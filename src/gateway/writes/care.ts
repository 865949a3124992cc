// The one way in which a turn changes what later conversations are told. After untrusted input, a person decides.
import { join, sep } from "node:path";
import type { Change } from "../../agent/change.ts";
import type { ToolContext, ToolResult } from "../../agent/tool.ts";
import { untrustedInput } from "../../agent/trust.ts";
import type { Decision } from "../../mcp/governance.ts";
import { callerOf } from "../person.ts";
import type { Db } from "../schema.ts";
import { Ledger, reportOf, type Write } from "./ledger.ts";

export async function writeWithCare(db: Db, change: Change, context: ToolContext): Promise<ToolResult> {
  const { turn } = context;
  const ledger = new Ledger({ runtime: turn.runtime, db });
  const person = callerOf(turn.origin);
  const untrusted = untrustedInput(turn) ?? null;
  const isSkill = change.path.startsWith(join(turn.runtime.home, "skills") + sep);
  const asks = untrusted !== null || turn.config[isSkill ? "skills" : "memory"].write_approval;
  const source = { call: context.key, conversation: turn.origin.conversation, person, untrusted };
  const write = await ledger.hold(change, source, { bounded: asks });

  const decision = asks && write.state === "held" ? await ask(context, write) : "once";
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
  try {
    await ledger.approve(write.id, asks ? person : null);
  } catch (error) {
    await ledger.reject(write.id, null);
    throw error;
  }
  return { text: "Saved." };
}

async function ask({ approve }: ToolContext, write: Write): Promise<Decision | undefined> {
  const { file, removes, adds, movesTo, untrusted } = reportOf(write);
  const shown = { file, removes, adds, movesTo, afterReading: untrusted ?? undefined };
  const id = `write-${write.id}`;
  return await approve?.({ id, tool: "write", arguments: shown, expiresAt: Infinity, onceOnly: true });
}
