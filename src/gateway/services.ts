import type { Toolbox } from "../agent/tool.ts";
import type { Limits } from "../agent/toolsets.ts";
import type { Config } from "../config/load.ts";
import type { Models } from "../model/types.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { Channel } from "./channel.ts";
import type { Inbox } from "./inbox.ts";
import type { Notices } from "./notices.ts";
import type { Outbox } from "./outbox.ts";
import type { Questions } from "./questions.ts";
import type { Db } from "./schema.ts";

/** What turns and commands work with. */
export interface Services {
  runtime: Runtime;
  /** The settings as they are now. */
  config: () => Config;
  models: Models;
  toolboxFor: (channel: string, limits?: Limits) => Toolbox;
  /** A line for each MCP server. */
  serverStates: () => string[];
  /** Ends a conversation's background processes, and counts them. */
  stopBackground: (conversation: string) => number;
  channels: ReadonlyMap<string, Channel>;
  db: Db;
  inbox: Inbox;
  outbox: Outbox;
  questions: Questions;
  notices: Notices;
}
