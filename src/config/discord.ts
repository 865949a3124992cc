// The keys of a Discord block, their variables and their defaults.
import * as z from "zod";
import { isObject } from "../runtime/json.ts";
import type { Env } from "../runtime/runtime.ts";
import type { DisplaySettings } from "./display.ts";
import { amount, choice, flag, fromVariables, mapOf, section, text, textList } from "./fields.ts";

/** Ids and names, as typed or as pasted from Discord: `<@12>`, `<#12>`, `@name`, `#name`. */
const names = textList.transform((items) =>
  items.map((item) => item.replace(/^<[@#][!&]?(\d+)>$|^(?:user:|[@#])(.+)$/, "$1$2").toLowerCase()),
);

const id = text
  .transform((value) => value.trim().replace(/^<#(\d+)>$/, "$1"))
  .refine((value) => /^\d+$/.test(value), "expected a Discord id, which is all digits");

/** A channel, a thread, or a person's direct messages as `@<user id>`. A plain id stands for `{chat_id}`. */
const place = z
  .preprocess(
    (value) => (isObject(value) ? value : { chat_id: value }),
    section({
      platform: text.optional(),
      name: text.optional(),
      chat_id: id.optional(),
      thread_id: id.optional(),
      user_id: id.optional(),
    }),
  )
  .transform(({ thread_id, chat_id, user_id }) => thread_id ?? chat_id ?? (user_id && `@${user_id}`));

const catchUp = z.preprocess(
  (value) => (isObject(value) ? value : { enabled: value }),
  section({
    enabled: flag.default(true),
    channels: names.default([]),
    window_seconds: amount.default(21_600),
    limit: amount.default(1000),
    max_dispatches: amount.default(100),
  }),
);

const DiscordKeys = z.object({
  enabled: flag,
  token: text,
  api_url: text.refine((url) => /^https?:\/\//.test(url) && URL.canParse(url), "expected an http or https address"),
  allow_from: names,
  allowed_users: names,
  allowed_roles: names,
  dm_role_auth_guild: id,
  allow_all_users: flag,
  allowed_channels: names,
  ignored_channels: names,
  allow_admin_from: names,
  user_allowed_commands: names,
  group_allow_admin_from: names,
  group_user_allowed_commands: names,
  require_mention: flag,
  free_response_channels: names,
  thread_require_mention: flag,
  ignore_no_mention: flag,
  auto_thread: flag,
  no_thread_channels: names,
  allow_bots: choice(["none", "off", "mentions", "all"], "all"),
  bots_require_inline_mention: flag,
  allow_mentions: section({
    everyone: flag.optional(),
    roles: flag.optional(),
    users: flag.optional(),
    replied_user: flag.optional(),
  }),
  approval_mentions: flag,
  suppress_embeds: flag,
  reactions: flag,
  typing_indicator: flag,
  reply_to_mode: choice(["off", "first", "all"], "first"),
  home_channel: place,
  system_channel: place,
  channel_prompts: mapOf(text),
  channel_overrides: mapOf(
    section({ model: text.optional(), provider: text.optional(), system_prompt: text.optional() }),
  ),
  history_backfill: flag,
  history_backfill_limit: amount,
  missed_message_backfill: catchUp,
  max_attachment_bytes: amount,
  slash_commands: flag,
  command_sync_policy: choice(["safe", "bulk", "off"]),
  websocket_liveness_interval_seconds: amount,
  websocket_liveness_failure_threshold: amount,
  websocket_heartbeat_ack_max_age_seconds: amount,
  websocket_max_latency_seconds: amount,
  liveness_interval_seconds: amount,
  liveness_failure_threshold: amount,
});

type AllKeys = z.output<typeof DiscordKeys>;
/** What one block, or the environment, says. */
export type DiscordLayer = Partial<AllKeys>;

const layerShape = DiscordKeys.partial().shape;

/** Any key may be written under `extra` as well. */
export const DiscordBlock = section({ ...layerShape, extra: section(layerShape) }).transform(({ extra, ...own }) =>
  mergeLayers([extra, own]),
);

const DEFAULTS = {
  api_url: "https://discord.com/api",
  allow_from: [] as string[],
  allowed_roles: [] as string[],
  allow_all_users: false,
  allowed_channels: [] as string[],
  ignored_channels: [] as string[],
  allow_admin_from: [] as string[],
  user_allowed_commands: [] as string[],
  require_mention: true,
  free_response_channels: [] as string[],
  thread_require_mention: false,
  ignore_no_mention: true,
  auto_thread: true,
  no_thread_channels: [] as string[],
  allow_bots: "none",
  bots_require_inline_mention: false,
  allow_mentions: {},
  approval_mentions: false,
  suppress_embeds: true,
  reactions: true,
  typing_indicator: true,
  reply_to_mode: "first",
  channel_prompts: {},
  channel_overrides: {},
  history_backfill: true,
  history_backfill_limit: 50,
  missed_message_backfill: catchUp.parse({}),
  max_attachment_bytes: 32 * 1024 * 1024,
  slash_commands: true,
  websocket_liveness_interval_seconds: 15,
  websocket_liveness_failure_threshold: 2,
  websocket_heartbeat_ack_max_age_seconds: 60,
  websocket_max_latency_seconds: 30,
} satisfies DiscordLayer;

export type DiscordRules = DiscordLayer & Pick<AllKeys, keyof typeof DEFAULTS>;

export type DiscordSettings = DiscordRules & {
  /** `discord` or `discord-frflo`, as configured. */
  name: string;
  token: string;
  group_sessions_per_user: boolean;
  thread_sessions_per_user: boolean;
  display: DisplaySettings;
};

const MENTION_VARIABLES = {
  everyone: "DISCORD_ALLOW_MENTION_EVERYONE",
  roles: "DISCORD_ALLOW_MENTION_ROLES",
  users: "DISCORD_ALLOW_MENTION_USERS",
  replied_user: "DISCORD_ALLOW_MENTION_REPLIED_USER",
};

/** Each plain key has a variable of its own name in capitals, after `DISCORD_`. */
const VARIABLES = {
  ...Object.fromEntries(
    Object.keys(layerShape)
      .filter((key) => !/^(channel_|allow_mentions|missed_|allowed_users)/.test(key))
      .map((key) => [key, `DISCORD_${key.toUpperCase()}`]),
  ),
  token: "DISCORD_BOT_TOKEN",
  allow_from: "DISCORD_ALLOWED_USERS",
};

/** A later layer wins. Mappings are merged by key. */
export function mergeLayers(layers: DiscordLayer[]): DiscordLayer {
  const merged: Record<string, unknown> = {};
  for (const [key, value] of layers.flatMap((layer) => Object.entries(layer))) {
    const earlier = merged[key];
    if (isObject(value) && Object.keys(value).length === 0) continue;
    if (value !== undefined) merged[key] = isObject(value) && isObject(earlier) ? { ...earlier, ...value } : value;
  }
  return merged;
}

/** As in Hermes, a variable wins over the file. */
export function resolveDiscord(written: DiscordLayer, env: Env): DiscordRules {
  const everywhere = fromVariables(z.object({ users: names.default([]), all: flag.optional() }), env, {
    users: "GATEWAY_ALLOWED_USERS",
    all: "GATEWAY_ALLOW_ALL_USERS",
  });
  const otherSpellings = {
    allow_all_users: everywhere.all,
    allow_from: written.allowed_users,
    websocket_liveness_interval_seconds: written.liveness_interval_seconds,
    websocket_liveness_failure_threshold: written.liveness_failure_threshold,
  };
  const rules: DiscordRules = {
    ...DEFAULTS,
    ...mergeLayers([
      otherSpellings,
      written,
      fromVariables(DiscordKeys.partial(), env, VARIABLES),
      { allow_mentions: fromVariables(DiscordKeys.shape.allow_mentions, env, MENTION_VARIABLES) },
    ]),
  };
  return {
    ...rules,
    token: rules.token?.trim().replace(/^Bot\s+/i, ""),
    api_url: rules.api_url.replace(/(\/v10)?\/*$/, ""),
    allow_from: [...rules.allow_from, ...everywhere.users],
    slash_commands: rules.slash_commands && rules.command_sync_policy !== "off",
  };
}
