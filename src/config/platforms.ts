// The places where people talk to the gateway. A platform's block may be written in four places, and they are merged.
import * as z from "zod";
import type { Env } from "../runtime/runtime.ts";
import { DiscordBlock, mergeLayers, resolveDiscord, type DiscordLayer, type DiscordSettings } from "./discord.ts";
import { Display, resolveDisplay, Streaming, type DisplaySettings } from "./display.ts";
import { amount, choice, flag, fromVariables, section, text, textList } from "./fields.ts";
import type { YamlFile } from "./yaml-file.ts";

const PLUGIN = "discord-frflo";

const apiServerShape = {
  enabled: flag.optional(),
  key: text.optional(),
  host: text.optional(),
  port: amount.refine((port) => Number.isInteger(port) && port < 65_536, "expected a port number").optional(),
};

const blocks = {
  discord: DiscordBlock,
  [PLUGIN]: DiscordBlock,
  api_server: section({ ...apiServerShape, extra: section(apiServerShape) }),
};

const sessionKeys = { group_sessions_per_user: flag.optional(), thread_sessions_per_user: flag.optional() };

export const platformKeys = {
  ...blocks,
  ...sessionKeys,
  gateway: section({ ...blocks, ...sessionKeys, platforms: section(blocks), streaming: Streaming }),
  platforms: section(blocks),
  plugins: section({ enabled: textList.default([]), disabled: textList.default([]) }),
  display: Display,
  streaming: Streaming,
  unauthorized_dm_behavior: choice(["ignore", "pair"]).optional(),
};

type Keys = z.output<z.ZodObject<typeof platformKeys>>;

export interface ApiServerSettings {
  host: string;
  port: number;
  /** Without one, `/v1` must refuse everybody. */
  key: string | undefined;
}

export interface PlatformsSettings {
  /** Undefined without a token, or when switched off. */
  discord: DiscordSettings | undefined;
  apiServer: ApiServerSettings | undefined;
  /** For a platform's name: `cli`, `api_server`, `discord`. */
  display: (name: string) => DisplaySettings;
}

export function readPlatforms(keys: Keys, env: Env, file: YamlFile): PlatformsSettings {
  const streaming = { ...keys.gateway.streaming, ...keys.streaming };
  const display = (name: string): DisplaySettings => resolveDisplay(name, keys.display, streaming);
  const others = keys.plugins.enabled.filter((name) => name !== PLUGIN);
  if (others.length > 0) file.warn(["plugins", "enabled"], `Hermes plugins do not run here: ${others.join(", ")}.`);
  if (keys.unauthorized_dm_behavior === "pair") {
    file.warn(["unauthorized_dm_behavior"], "strangers get no pairing code. Add people to discord.allow_from.");
  }
  return { discord: readDiscord(keys, env, file, display), apiServer: readApiServer(keys, env), display };
}

/** From the weakest to the strongest. */
function blocksOf<Name extends keyof typeof blocks>(keys: Keys, name: Name): Keys["platforms"][Name][] {
  const places: Keys["platforms"][] = [keys.gateway.platforms, keys.platforms, keys.gateway, keys];
  return places.map((place) => place[name]);
}

function readDiscord(
  keys: Keys,
  env: Env,
  file: YamlFile,
  display: PlatformsSettings["display"],
): DiscordSettings | undefined {
  const { name, written } = chooseDiscordBlock(keys);
  const { token, ...rules } = resolveDiscord(written, env);
  if (rules.enabled === false) return undefined;
  if (!token || token.startsWith("${")) {
    if (Object.keys(written).length > 0) file.warn([name], "Discord is off. Add DISCORD_BOT_TOKEN to the .env file.");
    return undefined;
  }
  if (rules.allow_from.length + rules.allowed_roles.length === 0 && !rules.allow_all_users) {
    file.warn([name], "nobody is allowed to talk to the bot. Add your user id to allow_from or DISCORD_ALLOWED_USERS.");
  }
  return {
    ...rules,
    name,
    token,
    group_sessions_per_user: keys.group_sessions_per_user ?? keys.gateway.group_sessions_per_user ?? true,
    thread_sessions_per_user: keys.thread_sessions_per_user ?? keys.gateway.thread_sessions_per_user ?? false,
    display: display(name),
  };
}

/** Both names mean one bot. Under the plugin's name, `discord:` fills the gaps, but never adds to its people. */
function chooseDiscordBlock(keys: Keys): { name: string; written: DiscordLayer } {
  const stock = mergeLayers(blocksOf(keys, "discord"));
  const plugin = mergeLayers(blocksOf(keys, PLUGIN));
  const configured = keys.plugins.enabled.includes(PLUGIN) || Object.keys(plugin).length > 0;
  const enabled = plugin.enabled !== false && !keys.plugins.disabled.includes(PLUGIN);
  if (!configured || (!enabled && Object.keys(stock).length > 0)) return { name: "discord", written: stock };
  const people = ["allow_from", "allowed_users", "allowed_roles", "allow_all_users"] as const;
  if (people.some((key) => key in plugin)) for (const key of people) delete stock[key];
  return { name: PLUGIN, written: mergeLayers([stock, plugin, { enabled }]) };
}

function readApiServer(keys: Keys, env: Env): ApiServerSettings | undefined {
  const variables = fromVariables(z.object(apiServerShape), env, {
    enabled: "API_SERVER_ENABLED",
    key: "API_SERVER_KEY",
    host: "API_SERVER_HOST",
    port: "API_SERVER_PORT",
  });
  const layers = [...blocksOf(keys, "api_server").flatMap((block) => [block.extra, block]), variables];
  const { enabled, key, host = "127.0.0.1", port = 8642 } = layers.reduce((all, layer) => ({ ...all, ...layer }));
  // An unset `${VAR}` stays as written, and must not become a key that anybody can guess.
  const usableKey = key?.startsWith("${") ? undefined : key;
  return (enabled ?? usableKey !== undefined) ? { host, port, key: usableKey } : undefined;
}
