// Takes messages from the channels, and decides whether each is a command, an answer to a question or a turn.
import { announce } from "./announcements.ts";
import { answer, replyIdOf } from "./answer.ts";
import type { Channel, Incoming, Reception } from "./channel.ts";
import { commandIn, runCommand, type ChatCommand } from "./commands/command.ts";
import { controlCommands } from "./commands/control.ts";
import { historyCommands } from "./commands/history.ts";
import { informationCommands } from "./commands/information.ts";
import { Inbox, type Claimed } from "./inbox.ts";
import { Lanes, type Job, type Running } from "./lanes.ts";
import { Outbox, type Letter } from "./outbox.ts";
import { Questions, typedAnswer } from "./questions.ts";
import type { Services } from "./services.ts";
import { readState, writeState } from "./state.ts";

/** Together they stay inside the ten seconds that Docker gives a container to stop. */
const DRAIN_TURNS_MS = 6000;
const DRAIN_OUTBOX_MS = 1500;

export interface GatewayParts extends Omit<Services, "channels" | "inbox" | "outbox" | "questions"> {
  channels: Channel[];
  /** Beside the built-in ones. */
  commands: ChatCommand[];
}

export class Gateway implements Reception {
  readonly commands: readonly ChatCommand[];
  readonly state: Reception["state"];
  readonly #services: Services;
  readonly #lanes: Lanes;
  readonly #started = Promise.withResolvers<void>();

  constructor(parts: GatewayParts) {
    const { db, runtime, notices } = parts;
    const channels = new Map(parts.channels.map((channel) => [channel.name, channel]));
    const outbox = new Outbox(db, runtime, channels, notices.notify);
    this.#services = {
      ...parts,
      channels,
      outbox,
      inbox: new Inbox(db, runtime, channels),
      questions: new Questions(db, runtime, outbox, parts.channels),
    };
    this.#lanes = new Lanes((running) => this.#work(running), runtime.log);
    this.commands = [...historyCommands, ...controlCommands, ...parts.commands, ...informationCommands];
    this.state = { get: (key) => readState(db, key), set: (key, value) => writeState(db, key, value) };
  }

  /** Starts the channels, and takes up what an earlier process left unfinished before anything new. */
  async start(): Promise<void> {
    const { db, inbox, outbox, notices } = this.#services;
    const channels = [...this.#services.channels.values()];
    for (const channel of channels) await channel.start(this);
    await outbox.resume();
    for (const claimed of await inbox.unfinished()) await this.#dispatch(claimed);
    notices.open(db, outbox, channels);
    this.#started.resolve();
  }

  async close(): Promise<void> {
    this.#services.runtime.log.info("Stopping.");
    const channels = [...this.#services.channels.values()];
    for (const channel of channels) channel.pause?.();
    await this.#lanes.close(DRAIN_TURNS_MS);
    await this.#services.outbox.close(DRAIN_OUTBOX_MS);
    this.#services.notices.close();
    await Promise.all(channels.map((channel) => channel.close()));
  }

  async receive(message: Incoming): Promise<boolean> {
    await this.#started.promise;
    const claimed = await this.#services.inbox.claim(message);
    if (claimed) await this.#dispatch(claimed);
    return claimed !== undefined;
  }

  async hasSeen(key: string): Promise<boolean> {
    return (await this.#services.inbox.find(key)) !== undefined;
  }

  hasBarred(caller: string): boolean {
    const [channel = "", person = ""] = caller.split(":");
    return this.#services.channels.get(channel)?.hasBarred?.(person) ?? false;
  }

  async amend(key: string, text: string | undefined): Promise<"queued" | "running" | "done" | "unknown"> {
    const { inbox, channels } = this.#services;
    const message = await inbox.find(key);
    if (!message) return "unknown";
    // A retry runs under a longer key.
    const isIt = (job: Job | undefined): boolean => job?.message.key === key || job?.message.key === `${key}:retry`;
    if (isIt(this.#lanes.running(message.conversation))) {
      if (text === undefined) this.#lanes.stop(message.conversation);
      return "running";
    }
    const job = this.#lanes.waiting(message.conversation).find(isIt);
    if (!job) return "done";
    if (text === undefined) {
      this.#lanes.remove(job);
      await inbox.finish(job.message.key, "stopped");
      await channels.get(message.address.channel)?.watch?.(job.message, replyIdOf(job.message), false).end("stopped");
    } else {
      job.message = { ...job.message, text };
      await inbox.rewrite(job.message);
    }
    return "queued";
  }

  async answer(questionId: string, choice: number | string, by: Incoming["from"]): Promise<"settled" | "closed"> {
    return (await this.#services.questions.choose(questionId, choice, by)) ? "settled" : "closed";
  }

  async announce(letter: Letter): Promise<void> {
    await this.#started.promise;
    await announce(this.#services, letter);
  }

  notify(text: string): void {
    this.#services.notices.notify(text);
  }

  async #dispatch(claimed: Claimed): Promise<void> {
    const { message } = claimed;
    const { command } = commandIn(this.commands, message.text) ?? {};
    if (command && !command.needs) return this.#lanes.add(claimed, message.key);

    const running = this.#lanes.running(message.conversation);
    const isBusy = running !== undefined || this.#lanes.waiting(message.conversation).length > 0;
    if (!isBusy) return this.#lanes.add(claimed);
    // It is claimed already, so if it cannot be stored as an answer it must still get a turn.
    if (!command && (await this.#answersQuestion(claimed).catch(() => false))) return;

    // What was written while we were away keeps its order, and cuts nothing short.
    const isLive = !claimed.resumed && message.sentAt === undefined;
    if (command?.needs === "stop" && isLive) {
      // Ahead of every message, and behind any command of its kind that came first.
      this.#lanes.add({ ...claimed, seq: claimed.seq - Number.MAX_SAFE_INTEGER });
      return this.#lanes.stop(message.conversation);
    }
    const channel = this.#services.channels.get(message.address.channel);
    const mode =
      command || channel?.transient
        ? "queue"
        : this.#services.config().channels.display(message.address.channel).busy_input_mode;
    this.#lanes.add({ ...claimed, steers: mode === "steer" || message.continues });
    if (mode === "interrupt" && isLive && !message.continues) this.#lanes.stop(message.conversation);
    else if (!claimed.resumed) channel?.acknowledge?.(message);
  }

  async #answersQuestion(claimed: Claimed): Promise<boolean> {
    const { questions, inbox } = this.#services;
    const { message } = claimed;
    const question = message.unattended || message.attachments?.length ? undefined : await questions.openFor(claimed);
    const typed = question && typedAnswer(question, message.text);
    if (!question || typed === undefined) return false;
    return await questions.settle(question.id, typed, message.from, (trx) => inbox.finish(message.key, "merged", trx));
  }

  async #work(running: Running): Promise<void> {
    const { job, signal } = running;
    const found = commandIn(this.commands, job.message.text);
    if (!found) return await answer(this.#services, running);
    const context = { services: this.#services, lanes: this.#lanes, commands: this.commands, signal };
    await runCommand(found.command, { ...job, ...context, argument: found.argument });
  }
}
