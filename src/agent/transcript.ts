import type { Message, ModelReply, ToolMessage } from "../model/types.ts";
import type { SavedFile } from "./tool.ts";

export type StoredMessage = Message & {
  files?: SavedFile[];
  /** Of a user message that holds nothing but one trusted person's own words: that person's id. */
  author?: string;
};

/** A conversation as one turn sees it. Every change is committed before its promise resolves. */
export interface Transcript {
  /** Stands in for the messages before `messages`, once there has been a compaction. */
  readonly summary: string | undefined;
  /** What the model is shown. */
  readonly messages: readonly StoredMessage[];
  /** This turn's own messages, from the person's on, whether or not they have been compacted. */
  readonly ofTurn: readonly StoredMessage[];
  /** Tokens that this turn has used, less cached ones. */
  readonly spent: number;
  /** The call with side effects that was under way when an earlier process died. */
  readonly startedCall: string | undefined;
  append(messages: StoredMessage[], reply?: ModelReply): Promise<void>;
  /** Counts a request that adds no message. */
  recordUsage(reply: ModelReply): Promise<void>;
  /** Records that a call may be having its effects, or with undefined that none is. `append` clears it. */
  markStarted(callId: string | undefined): Promise<void>;
  /** Shows `summary` in place of the first `count` messages. They stay in storage. */
  compact(count: number, summary: string): Promise<void>;
  /** Shows a note in place of every image so far. False if there was none. */
  dropImages(): Promise<boolean>;
}

const IMAGE_NOTE = "\n[An image was here. The model's provider refused it, so it is left out.]";
const INTERRUPTED =
  "Interrupted: this call may or may not have run. Check before you repeat anything with side effects.";

/** The messages of a request: the summary first, stray results dropped, and open calls closed, as providers demand. */
export function requestMessages({ summary, messages }: Transcript): Message[] {
  const paired: Message[] = summary === undefined ? [] : [{ role: "user", content: summary }];
  let open: ToolMessage[] = [];
  for (const message of messages) {
    if (message.role === "tool") {
      if (open.some(({ callId }) => callId === message.callId)) paired.push(message);
      open = open.filter(({ callId }) => callId !== message.callId);
      continue;
    }
    paired.push(...open, message);
    const calls = message.role === "assistant" ? (message.toolCalls ?? []) : [];
    open = calls.map(({ id, name }) => ({ role: "tool", callId: id, name, content: INTERRUPTED, isError: true }));
  }
  return [...paired, ...open];
}

export function dropImagesOf(message: StoredMessage): StoredMessage {
  if (message.role !== "assistant" && message.images) {
    message.content += IMAGE_NOTE;
    delete message.images;
  }
  return message;
}
