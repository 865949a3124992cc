import type { Tool } from "../agent/tool.ts";
import type { Config } from "../config/load.ts";
import type { Models } from "../model/types.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { Channel } from "./channel.ts";
import type { ChatCommand } from "./commands/command.ts";
import type { Notices } from "./notices.ts";
import type { Db } from "./schema.ts";

/** What a feature is built from. */
export interface FeatureParts {
  runtime: Runtime;
  config: () => Config;
  models: Models;
  db: Db;
  notices: Notices;
  /** False in a chat at a terminal, which runs beside the home's one gateway. */
  isService: boolean;
}

/** What a feature adds to a gateway. */
export interface Feature {
  /** Built-in tools, by Hermes's name for their toolset. A tool stays the same object while it does not change. */
  toolsets?: Record<string, () => Tool[]>;
  commands?: ChatCommand[];
  channels?: Channel[];
  /** Ends what a conversation has left running, and returns how many things that was. */
  stop?(conversation: string): number;
  close?(): void | Promise<void>;
}
