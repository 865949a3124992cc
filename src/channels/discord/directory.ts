// What we know of Discord's channels and members: learnt from events, and fetched when none has told us.
import { ChannelType, Routes, type APIGuildMember, type APIRole, type APIUser } from "discord-api-types/v10";
import type { Runtime } from "../../runtime/runtime.ts";
import { isRefusal, type Api } from "./api.ts";
import { Recent } from "./recent.ts";

/** A channel, thread or DM. */
export interface Place {
  id: string;
  kind: "dm" | "text" | "thread" | "forum" | "other";
  name?: string;
  guild?: string;
  /** Of a thread: the channel that it is in, and who started it. */
  parent?: string;
  owner?: string;
  /** A thread that only its members can read. */
  isPrivate?: boolean;
}

/** The fields that we use of any kind of channel. */
export interface RawChannel {
  id: string;
  type: ChannelType;
  name?: string | null;
  guild_id?: string;
  parent_id?: string | null;
  owner_id?: string;
  last_message_id?: string | null;
}

const KINDS: Partial<Record<ChannelType, Place["kind"]>> = {
  [ChannelType.DM]: "dm",
  [ChannelType.GuildText]: "text",
  [ChannelType.GuildAnnouncement]: "text",
  [ChannelType.PublicThread]: "thread",
  [ChannelType.PrivateThread]: "thread",
  [ChannelType.AnnouncementThread]: "thread",
  [ChannelType.GuildForum]: "forum",
  [ChannelType.GuildMedia]: "forum",
};
const ROLES_FRESH_MS = 30_000;

export class Directory {
  /** Set by the connection before any event. */
  botId: string | undefined;
  readonly #places = new Recent<Place>(5000);
  readonly #roles = new Recent<{ roles: string[]; at: number }>(200);
  readonly #botRoles = new Recent<string | undefined>(200);
  readonly #dms = new Recent<string>(200);
  readonly #api: Api;
  readonly #runtime: Runtime;

  constructor(api: Api, runtime: Runtime) {
    this.#api = api;
    this.#runtime = runtime;
  }

  async me(): Promise<string> {
    return (this.botId ??= (await this.#api.get<APIUser>(Routes.user())).id);
  }

  learn(channel: RawChannel, guild = channel.guild_id): Place {
    const kind = KINDS[channel.type] ?? "other";
    const place: Place = { id: channel.id, kind, name: channel.name?.toLowerCase(), guild };
    if (kind === "thread")
      Object.assign(place, {
        parent: channel.parent_id,
        owner: channel.owner_id,
        isPrivate: channel.type === ChannelType.PrivateThread,
      });
    this.#places.set(place.id, place);
    return place;
  }

  async place(id: string): Promise<Place> {
    return this.#places.get(id) ?? this.learn(await this.#api.get<RawChannel>(Routes.channel(id)));
  }

  /** The ids and names under which a list may hold a place: its own, then its parent's. */
  async namesOf(place: Place): Promise<string[]> {
    if (place.parent === undefined) return [place.id, place.name ?? place.id];
    // A thread's own name does not count: anybody can give a thread the name of an allowed channel.
    return [place.id, ...(await this.namesOf(await this.place(place.parent)))];
  }

  async dmWith(user: string): Promise<string> {
    if (!this.#dms.has(user)) {
      const dm = await this.#api.request<RawChannel>("POST", Routes.userChannels(), { body: { recipient_id: user } });
      this.#dms.set(user, this.learn(dm).id);
    }
    return this.#dms.get(user) as string;
  }

  /** Events carry a member's roles, but messages read from history do not. */
  async rolesOf(guild: string, user: string): Promise<string[]> {
    const route = Routes.guildMember(guild, user);
    const known = this.#roles.get(route);
    if (known && this.#runtime.now() - known.at < ROLES_FRESH_MS) return known.roles;
    const { roles } = await this.#api.get<APIGuildMember>(route).catch((error: unknown) => {
      if (isRefusal(error)) return { roles: [] };
      throw error;
    });
    this.#roles.set(route, { roles, at: this.#runtime.now() });
    return roles;
  }

  /** The role that Discord made for the bot. It has the bot's name, so people mention it by mistake. */
  async botRole(guild: string): Promise<string | undefined> {
    if (!this.#botRoles.has(guild)) {
      const roles = await this.#api.get<APIRole[]>(Routes.guildRoles(guild));
      this.#botRoles.set(guild, roles.find((role) => role.tags?.bot_id === this.botId)?.id);
    }
    return this.#botRoles.get(guild);
  }
}
