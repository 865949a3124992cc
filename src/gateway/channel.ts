// The seam between the gateway and the places where people talk to it.
import type { Limits } from "../agent/toolsets.ts";
import type { TurnEvent } from "../agent/turn.ts";
import type { ModelChoice, Usage } from "../model/types.ts";

export type { TurnEvent };

/** Where a reply goes. It is stored as JSON. */
export interface Address {
  /** The channel's name, such as `discord`. */
  channel: string;
  /** A Discord channel, thread or DM; a terminal; a request. */
  chat: string;
  /** The message being answered. */
  replyTo?: string;
  /** Whatever else the channel needs to answer, such as an interaction's token. */
  extra?: Record<string, string | number>;
}

/** A file that the channel has saved under the home's `cache/attachments`, or why it did not. */
export type Attachment = { name: string; mediaType: string } & ({ path: string } | { skipped: string });

/** A message from someone whom the channel has already found to be allowed. */
export interface Incoming {
  /** Unique for ever, such as `discord:<message id>`. Whatever comes again under the same key is dropped. */
  key: string;
  /** Names the history that it joins, such as `agent:main:discord:group:<chat>:<user>`. */
  conversation: string;
  from: { id: string; name: string };
  address: Address;
  /** Text that starts with a known `/command` is run as that command. */
  text: string;
  /** When it was written, if that was not just now. */
  sentAt?: number;
  attachments?: Attachment[];
  /** What surrounds it: the message that it replies to, or recent lines of the chat. */
  context?: string;
  /** Several people share the conversation, so the model is told who is speaking. */
  shared?: boolean;
  /** Added to the system prompt. */
  prompt?: string;
  model?: ModelChoice;
  /** Earlier messages that the asker keeps itself. They begin the conversation. */
  history?: { role: "user" | "assistant"; content: string }[];
  /** It is the rest of a long paste, and joins the running turn if it can. */
  continues?: boolean;
  /** Narrows the tools that its channel has. */
  limits?: Limits;
  /** A restart after this time does not take the turn up again, and fails it. */
  resumeBy?: number;
  /** Nobody can be asked anything, so whatever needs approval is refused. */
  unattended?: boolean;
  /** The text is not a trusted person's own: it is a job's, a bot's or forwarded. It cannot write memory unasked. */
  untrusted?: boolean;
  /** Another chat of the channel, whose readers are also this one's: for a public thread, the chat that it is in. */
  room?: string;
}

/** Something that only a person can answer. A pressed button goes to `Reception.answer`. */
export interface Question {
  id: string;
  kind: "approval" | "clarify";
  /** For an approval: `once`, `deny` and mostly `always`. Typed text can answer any question too. */
  choices: string[];
  /** The exact action. It must be shown as literal text, and whole: as a file if it is too long. */
  action?: string;
}

/** How a question was answered. `by` is the person's name. */
export interface Settlement {
  kind: Question["kind"];
  answer: string;
  by: string;
}

export interface OutgoingFile {
  name: string;
  path: string;
}

export interface Outgoing {
  /** Markdown, with secrets masked. Never empty. */
  text: string;
  kind: "answer" | "failure" | "question" | "notice";
  files?: OutgoingFile[];
  /** For channels that are set to show it. */
  reasoning?: string;
  question?: Question;
  /** Sent after it, if it only got through later than `after`. */
  ifLate?: { after: number; text: string };
  /** Tokens of the whole turn. */
  usage?: Usage;
}

/** One item of the outbox. */
export interface Delivery extends Outgoing {
  /** 20 characters, the same on every attempt. For a turn's answer it is the `replyId` given to `watch`. */
  id: string;
  to: Address;
  createdAt: number;
  /** An earlier attempt, perhaps by a process that was killed, may have got some of it through. */
  retried: boolean;
  /** What `saveProgress` last stored. */
  progress: unknown;
  saveProgress(progress: unknown): Promise<void>;
}

/** The live display of one turn: typing, drafts, reactions. It is best effort, and never throws. */
export interface TurnView {
  show(event: TurnEvent): void;
  /** Called before the answer is sent. A stopped turn has no answer. */
  end(outcome: "answered" | "failed" | "stopped"): Promise<void>;
}

export interface Channel {
  readonly name: string;
  /** Its askers wait on the line, as at a terminal. Replies skip the outbox, and its turns end with the process. */
  readonly transient?: boolean;
  /** Starts taking messages. It does not wait for the network. */
  start(reception: Reception): Promise<void>;
  /**
   * Shows a delivery exactly once, however often it is tried. A throw means "try later", except a `TalariaError` with
   * the code `undeliverable`, which is final and is reported.
   */
  send(delivery: Delivery): Promise<void>;
  /** `resumed` says that an earlier process began this turn, and may have left a draft. */
  watch?(message: Incoming, replyId: string, resumed: boolean): TurnView;
  /** Shows that a message was kept and waits for its turn. */
  acknowledge?(message: Incoming): void;
  /** Shows that a question is over, if this channel has shown it. It is best effort, and never throws. */
  closeQuestion?(id: string, settlement?: Settlement): void;
  /** True only if the settings surely leave this person out, whatever their name and roles may be. */
  hasBarred?(person: string): boolean;
  /** Where notices go, and the default place for what the agent sends unasked. */
  readonly systemChat?: string;
  readonly homeChat?: string;
  health(): { ok: boolean; detail: string };
  /** The settings have changed. */
  reload?(): void;
  /** Stops taking messages. `send` must still work until `close`. */
  pause?(): void;
  close(): Promise<void>;
}

export interface CommandHelp {
  name: string;
  description: string;
  /** Describes the text after the name, if the command takes any. */
  argument?: string;
}

/** What the gateway offers to a channel. */
export interface Reception {
  /** Resolves once the message is stored, or at once with false if its key was seen before. */
  receive(message: Incoming): Promise<boolean>;
  hasSeen(key: string): Promise<boolean>;
  /** Whether a caller (`<channel>:<person>`) is known to be allowed no more. */
  hasBarred(caller: string): boolean;
  /** Edits a message that still waits. With no text it withdraws it, and stops its turn. Returns where it stood. */
  amend(key: string, text: string | undefined): Promise<"queued" | "running" | "done" | "unknown">;
  /** Settles a question, once, by a choice's index or in words. The channel must have found `by` to be allowed. */
  answer(questionId: string, choice: number | string, by: Incoming["from"]): Promise<"settled" | "closed">;
  /** Says something unasked in a chat of any lasting channel, once for each id. That chat's next turn reads it. */
  announce(letter: Outgoing & { id: string; to: Address }): Promise<void>;
  /** Tells the owner, in the system chat, and logs it. */
  notify(text: string): void;
  /** JSON values that the channel keeps across restarts. */
  state: { get<Value>(key: string): Promise<Value | undefined>; set(key: string, value: unknown): Promise<void> };
  commands: readonly CommandHelp[];
}
