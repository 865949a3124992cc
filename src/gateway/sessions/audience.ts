// Who may find what. An answer is read by everyone in its chat, so a search there finds only what they could all read.
import type { Origin } from "../../agent/turn.ts";
import type { Config } from "../../config/load.ts";

/** Hermes's conversation keys: `agent:main:<platform>:<kind>:<chat>`, and then a person if the history is theirs alone. */
const KEY = /^agent:main:([^:]+):(dm|group|channel|thread):(.+)$/s;
const TERMINAL = "cli";

/** Labels of chats and people. Someone finds a message if they have one of its labels. Undefined finds everything. */
export type Reach = readonly string[] | undefined;

type Sender = Partial<Pick<Origin, "from" | "room">>;

/** The labels of a message: its chat, the chat around a public thread, and the person whose turn it belongs to. */
export function audienceOf(key: string, sender: Sender): string[] {
  const { chats, person } = placeOf(key, sender);
  return person === undefined ? chats : [...chats, person];
}

/** Whoever is at the terminal can read the database anyway. Only in private do people reach their other chats. */
export function reachOf(origin: Origin, config: Config): Reach {
  if (origin.address.channel === TERMINAL || config.sessions.search === "all") return undefined;
  const { chats, isPrivate } = placeOf(origin.conversation, origin);
  return isPrivate ? audienceOf(origin.conversation, origin) : chats;
}

export function reaches(reach: Reach, audience: string[]): boolean {
  return reach === undefined || audience.some((label) => reach.includes(label));
}

function placeOf(key: string, { from, room }: Sender): { chats: string[]; person?: string; isPrivate: boolean } {
  const [, name, kind, rest = ""] = KEY.exec(key) ?? [];
  if (name === undefined) return { chats: [`other ${room ?? key}`], isPrivate: false };
  const platform = name.startsWith("discord") ? "discord" : name;
  const isPrivate = kind === "dm";
  const ids = isPrivate ? [rest] : rest.split(":");
  const [chat, owner] = kind === "thread" ? ids.slice(ids.length > 1 ? 1 : 0) : ids;
  const person = from?.id ?? owner;
  const chats = [chat, room].filter((id) => id !== undefined).map((id) => `chat ${platform} ${id}`);
  return { chats, person: person && `person ${platform} ${person}`, isPrivate };
}
