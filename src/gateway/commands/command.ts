import { explain } from "../../runtime/errors.ts";
import { checkResumable, replyIdOf } from "../answer.ts";
import type { CommandHelp, Incoming, Outgoing } from "../channel.ts";
import type { Claimed } from "../inbox.ts";
import { SUSPENDED, type Lanes } from "../lanes.ts";
import type { Db } from "../schema.ts";
import type { Services } from "../services.ts";
import { parseCommand } from "./parse.ts";

export interface Invocation extends Claimed {
  services: Services;
  lanes: Lanes;
  commands: readonly ChatCommand[];
  /** The text after the command's name. */
  argument: string;
  signal: AbortSignal;
}

export interface Done {
  /** Absent when a turn will answer in its place. */
  text?: string;
  /** Committed together with the reply, so that a restart cannot apply it twice. */
  write?: (trx: Db) => Promise<void>;
  after?: () => void;
}

export interface ChatCommand extends CommandHelp {
  aliases?: string[];
  /** Commands run at once, beside any turn. One that changes the history first stops the turn, or waits for it. */
  needs?: "stop" | "wait";
  /** Claims a message that does not name the command. The whole text is then its argument. */
  recognises?(text: string): boolean;
  run(invocation: Invocation): Promise<Done>;
}

/** The command that a text names, if any. Other text that starts with a slash, such as a path, is for the model. */
export function commandIn(
  commands: readonly ChatCommand[],
  text: string,
): { command: ChatCommand; argument: string } | undefined {
  const { name = "", argument = "" } = parseCommand(text) ?? {};
  const command = commands.find((each) => each.name === name || each.aliases?.includes(name));
  if (command) return { command, argument };
  const claimant = commands.find((each) => each.recognises?.(text));
  return claimant && { command: claimant, argument: text };
}

/** Ends a command by starting a turn in its place, as if its message had said something else. */
export function turnInstead(invocation: Invocation, said: Partial<Incoming>, first?: Done["write"]): Done {
  const { message, seq, lanes, services } = invocation;
  let claimed: Claimed | undefined;
  return {
    async write(trx) {
      await first?.(trx);
      claimed = await services.inbox.claim({ ...message, ...said, key: `${message.key}:retry` }, trx, seq);
    },
    after: () => claimed && lanes.add(claimed),
  };
}

/** Throws only if not even its failure can be stored. */
export async function runCommand(command: ChatCommand, invocation: Invocation): Promise<void> {
  const { message, services, resumed, signal } = invocation;
  let done: Done;
  try {
    if (resumed) await checkResumable(services, message);
    done = await command.run(invocation);
    await commit(invocation, done, "answer");
  } catch (error) {
    if (signal.reason !== SUSPENDED) await commit(invocation, { text: explain(error) }, "failure");
    return;
  }
  done.after?.();
}

async function commit({ message, services }: Invocation, { text, write }: Done, kind: Outgoing["kind"]): Promise<void> {
  async function finish(trx: Db): Promise<void> {
    await write?.(trx);
    await services.inbox.finish(message.key, "command", trx);
  }
  if (text === undefined) await services.db.transaction().execute(finish);
  else await services.outbox.post({ id: replyIdOf(message), to: message.address, kind, text }, finish);
}
