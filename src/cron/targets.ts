// From Hermes's words for a target to the chats that they mean now.
import type { Config } from "../config/load.ts";
import { homeChatOf } from "../gateway/notices.ts";
import type { Db } from "../gateway/schema.ts";
import { TalariaError } from "../runtime/errors.ts";
import type { Chat } from "./job.ts";

/** A channel that can be written to unasked. */
export interface Place {
  name: string;
  home: string | undefined;
  /** Where its notices go. */
  system: string | undefined;
}

export interface Targets {
  chats: Chat[];
  /** A line for each target that names no chat. */
  problems: string[];
}

const MAX_TARGETS = 20;

/** `db` is the gateway's, which holds what `/sethome` chose. */
export async function placesOf({ channels: { discord } }: Config, db: Db): Promise<Place[]> {
  if (!discord) return [];
  const home = await homeChatOf(db, { name: discord.name, homeChat: discord.home_channel });
  return [{ name: discord.name, home, system: discord.system_channel ?? home }];
}

export function resolveTargets(deliver: string, origin: Chat | undefined, places: Place[]): Targets {
  const written = deliver.split(",").map((target) => target.trim());
  const found = written.filter(Boolean).flatMap((target) => chatsOf(target, origin, places));
  const chats = found.filter((each) => typeof each !== "string");
  return { chats: distinct(chats), problems: found.filter((each) => typeof each === "string") };
}

/** As `resolveTargets`, for targets that someone has just written. */
export function checkTargets(deliver: string, origin: Chat | undefined, places: Place[]): Chat[] {
  const { chats, problems } = resolveTargets(deliver, origin, places);
  if (chats.length > MAX_TARGETS) problems.push(`A message goes to at most ${MAX_TARGETS} chats.`);
  if (problems.length === 0) return chats;
  throw new TalariaError("bad_usage", problems.join(" "), {
    hint: "A target is origin, local, all, discord or discord:<channel id>.",
  });
}

export function systemChats(places: Place[]): Chat[] {
  return places.flatMap(({ name, system }) => (system ? [{ channel: name, chat: system }] : []));
}

export function nameOf({ channel, chat }: Chat): string {
  return `${channel}:${chat}`;
}

export function distinct(chats: Chat[]): Chat[] {
  return [...new Map(chats.map((chat) => [nameOf(chat), chat])).values()];
}

function chatsOf(target: string, origin: Chat | undefined, places: Place[]): (Chat | string)[] {
  const [platform = "", ...path] = target.toLowerCase().split(":");
  if (platform === "local") return [];
  if (platform === "origin" && origin) return chatsOf(nameOf(origin), undefined, places);
  if (platform === "origin" || platform === "all") {
    return places.flatMap(({ name, home }) => (home ? [{ channel: name, chat: home }] : []));
  }
  // Discord's plugin gives the same channel another name.
  const place = places.find(({ name }) => name.split("-")[0] === platform.split("-")[0]);
  if (!place) return [`The channel "${platform}" is not configured.`];
  // A thread is a chat of its own.
  const chat = path.at(-1) || place.home;
  if (!chat) return [`${place.name} has no home chat: send /sethome there, or name a chat.`];
  return /^@?\d+$/.test(chat) ? [{ channel: place.name, chat }] : [`"${chat}" is not the id of a chat.`];
}
