// Who may use the bot, and where. Messages, edits, history, slash commands and buttons all pass through here.
import type { APIUser } from "discord-api-types/v10";
import type { Context } from "./context.ts";
import type { Place } from "./directory.ts";

export interface Visitor {
  user: APIUser;
  chat: string;
  /** Given when the event carried them. */
  roles?: string[];
}

const ALWAYS_ALLOWED_COMMANDS = ["help", "whoami"];

export function isListed(list: string[], names: string[]): boolean {
  return list.includes("*") || names.some((name) => list.includes(name));
}

/** A username of digits must not pass for an id. Nicknames and display names never count: anybody can take one. */
function namesOfUser({ id, username, bot }: APIUser): string[] {
  return bot || /^\d+$/.test(username) ? [id] : [id, username.toLowerCase()];
}

export async function admitsPerson({ settings, directory }: Context, { user, chat, roles }: Visitor): Promise<boolean> {
  const { allow_all_users, allow_from, allowed_roles, allow_bots, dm_role_auth_guild } = settings();
  if (user.bot) return allow_bots === "all" || allow_bots === "mentions";
  if (allow_all_users || isListed(allow_from, namesOfUser(user))) return true;
  if (allowed_roles.length === 0) return false;
  if (roles) return isListed(allowed_roles, roles);
  const guild = (await directory.place(chat)).guild ?? dm_role_auth_guild;
  return guild !== undefined && (await directory.rolesOf(guild, user.id)).some((role) => allowed_roles.includes(role));
}

export async function admitsPlace({ settings, directory }: Context, place: Place): Promise<boolean> {
  if (place.kind === "dm") return true;
  const { allowed_channels, ignored_channels } = settings();
  const names = await directory.namesOf(place);
  return !isListed(ignored_channels, names) && (allowed_channels.length === 0 || isListed(allowed_channels, names));
}

/** Where administrators are listed, everyone else has only the listed commands. Bots have none. */
export function mayRun({ settings }: Context, user: APIUser, place: Place, command: string): boolean {
  const rules = settings();
  const inServer = place.kind !== "dm";
  const admins = (inServer && rules.group_allow_admin_from) || rules.allow_admin_from;
  const open = (inServer && rules.group_user_allowed_commands) || rules.user_allowed_commands;
  if (user.bot) return false;
  if (admins.length === 0 || isListed(admins, namesOfUser(user))) return true;
  return ALWAYS_ALLOWED_COMMANDS.includes(command) || isListed(open, [command, `/${command}`]);
}

export function logRefusal({ runtime }: Context, { user, chat }: Visitor, reason: "person" | "place"): void {
  const why = {
    person: "this person is not in allow_from and has none of allowed_roles",
    place: "this channel is ignored, or not in allowed_channels",
  };
  runtime.log.info({ user: user.id, chat }, `Refused on Discord: ${why[reason]}.`);
}
