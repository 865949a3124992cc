import type { Person } from "../agent/permission.ts";
import type { Origin, TurnEvent } from "../agent/turn.ts";
import type { Decision } from "../mcp/governance.ts";
import { timerMs } from "../runtime/time.ts";
import type { Incoming } from "./channel.ts";
import { stableId } from "./ids.ts";
import type { Asking } from "./questions.ts";
import type { Services } from "./services.ts";

const DECISIONS: Decision[] = ["once", "always", "deny"];

/** Whom a grant belongs to. */
export function callerOf({ address, from }: Origin): string {
  return `${address.channel}:${from.id}`;
}

/** The writer of a message, as someone whom its turn can ask. */
export function personBehind(
  services: Services,
  message: Incoming,
  signal: AbortSignal,
  emit: (event: TurnEvent) => void,
): Person {
  const { db, questions, runtime, config } = services;
  const caller = callerOf(message);

  async function put(key: string, asking: Omit<Asking, "id">): Promise<string | undefined> {
    emit({ kind: "waiting", waiting: true });
    try {
      return await questions.ask(message, { ...asking, id: stableId(message.key, key) }, signal);
    } finally {
      emit({ kind: "waiting", waiting: false });
    }
  }

  return {
    present: !message.unattended,
    async approve(key, action, withdrawn) {
      const answer = await put(key, {
        kind: "approval",
        text: "May I do this?",
        action: `${action.tool} ${JSON.stringify(action.arguments, null, 2)}`,
        choices: action.onceOnly ? ["once", "deny"] : DECISIONS,
        withdrawn,
        waitMs: timerMs(config().approvals.timeout),
      });
      return DECISIONS.find((decision) => decision === answer);
    },
    ask: (key, text, choices, withdrawn) =>
      put(key, {
        kind: "clarify",
        text,
        choices,
        withdrawn,
        waitMs: timerMs(config().agent.clarify_timeout),
      }),
    async hasGranted(tool) {
      const grant = db.selectFrom("grants").select("tool").where("caller", "=", caller).where("tool", "=", tool);
      return (await grant.executeTakeFirst()) !== undefined;
    },
    async grant(tool) {
      const row = { caller, tool, created_at: runtime.now() };
      await db
        .insertInto("grants")
        .values(row)
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    },
  };
}
