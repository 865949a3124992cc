// What Talaria has to tell its owner goes to the log and to the system chat, and not into a conversation.
import { randomUUID } from "node:crypto";
import type { Runtime } from "../runtime/runtime.ts";
import type { Address, Channel } from "./channel.ts";
import { stableId } from "./ids.ts";
import type { Outbox } from "./outbox.ts";
import type { Db } from "./schema.ts";
import { readState, writeState } from "./state.ts";

/** A fault that keeps coming back is told once in this long. */
const QUIET_MS = 10_000;

export class Notices {
  readonly #runtime: Runtime;
  readonly #waiting: string[] = [];
  #route: { db: Db; outbox: Outbox; channels: Channel[] } | undefined;
  #last = { text: "", at: 0 };

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  /** Usable before the gateway has started: notices are then kept until it has. */
  readonly notify = (text: string): void => {
    const { log, now } = this.#runtime;
    if (text === this.#last.text && now() - this.#last.at < QUIET_MS) return;
    this.#last = { text, at: now() };
    log.warn(text);
    if (this.#route) this.#post(text);
    else this.#waiting.push(text);
  };

  open(db: Db, outbox: Outbox, channels: Channel[]): void {
    this.#route = { db, outbox, channels: channels.filter((channel) => !channel.transient) };
    for (const text of this.#waiting.splice(0)) this.#post(text);
  }

  close(): void {
    this.#route = undefined;
  }

  #post(text: string): void {
    const { db, outbox, channels } = this.#route ?? {};
    if (!db || !outbox) return;
    const posts = (channels ?? []).map(async (channel) => {
      const chat = channel.systemChat ?? (await homeChatOf(db, channel));
      if (chat)
        await outbox.post({ id: stableId(randomUUID()), to: { channel: channel.name, chat }, kind: "notice", text });
    });
    Promise.all(posts).catch((error: unknown) => this.#runtime.log.error({ error }, "A notice could not be stored."));
  }
}

/** The chat chosen with `/sethome`, else the configured one. */
export async function homeChatOf(db: Db, channel: Pick<Channel, "name" | "homeChat">): Promise<string | undefined> {
  return (await readState<string>(db, `home:${channel.name}`)) ?? channel.homeChat;
}

export async function setHomeChat(db: Db, { channel, chat }: Address): Promise<void> {
  await writeState(db, `home:${channel}`, chat);
}
