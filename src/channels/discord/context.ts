import type { DiscordSettings } from "../../config/discord.ts";
import type { Reception } from "../../gateway/channel.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import type { Api } from "./api.ts";
import type { Directory } from "./directory.ts";

/** What every part of the Discord channel is given. */
export interface Context {
  runtime: Runtime;
  /** Read at each use, so that a changed file takes effect at once. */
  settings: () => DiscordSettings;
  reception: Reception;
  api: Api;
  directory: Directory;
  /** Aborts when the channel closes, so that no wait or request keeps the process alive. */
  closed: AbortSignal;
}
