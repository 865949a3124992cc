// Puts a gateway together, for `up`, `gateway run` and `chat`.
import { loadConfig, type Config } from "../config/load.ts";
import { reloadConfig, watchConfig } from "../config/watch.ts";
import type { Channel } from "../gateway/channel.ts";
import { loginCommand, reloadCommand, serverStates } from "../gateway/commands/servers.ts";
import { Gateway } from "../gateway/gateway.ts";
import { Notices } from "../gateway/notices.ts";
import { GATEWAY_SCHEMA, type Db, type Tables } from "../gateway/schema.ts";
import { announceServers } from "../gateway/server-notices.ts";
import { Connections } from "../mcp/client/connections.ts";
import type { Service } from "../mcp/service.ts";
import { createModels } from "../model/models.ts";
import type { Models } from "../model/types.ts";
import { TalariaError } from "../runtime/errors.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { createEmbeddings } from "../search/embeddings.ts";
import { openStore } from "../store/database.ts";
import { takeLock } from "../store/lock.ts";
import { openFeatures } from "./features.ts";
import { gatewayLockPath } from "./gateway-lock.ts";
import { toolboxes } from "./wire-tools.ts";

export interface GatewayPlan {
  config: Config;
  channels: Channel[];
  /** A service is the one gateway of its home, and speaks for it. A chat in the terminal runs beside it. */
  isService: boolean;
  /** The toolkit of a hub in this process. */
  hub?: Service;
  /** How long a turn waits for a server whose tools have never been listed, unless the settings say. */
  discoverySeconds: number;
}

export interface WiredGateway {
  config: () => Config;
  models: Models;
  db: Db;
  notify: (text: string) => void;
}

/** Refuses a second gateway on one home. The wait outlasts a `gateway status` that is only looking. */
export async function lockHome(runtime: Runtime, stack: AsyncDisposableStack): Promise<void> {
  const release = await takeLock(gatewayLockPath(runtime), 500);
  if (release) return stack.defer(release);
  throw new TalariaError("already_running", `Another gateway is running on ${runtime.home}.`, {
    hint: "Stop it first, or give this one a home of its own with --home.",
  });
}

/** Loads the settings of a service, and logs what is doubtful in them. */
export function loadAndWarn(runtime: Runtime): Config {
  const config = loadConfig(runtime);
  for (const warning of config.warnings) runtime.log.warn(warning);
  return config;
}

/** Starts a gateway. Disposing of `stack` stops it. */
export async function startGateway(
  runtime: Runtime,
  plan: GatewayPlan,
  stack: AsyncDisposableStack,
): Promise<WiredGateway> {
  let current = plan.config;
  const config = (): Config => current;
  const notices = new Notices(runtime);
  const store = await openStore<Tables>(runtime, GATEWAY_SCHEMA, plan.isService ? { onDamaged: notices.notify } : {});
  stack.defer(() => store.close());
  const { db } = store;
  const models = createModels(runtime, () => current.models, notices.notify);

  const connections = new Connections(runtime, {
    onState: plan.isService ? announceServers(db, notices, runtime.log) : undefined,
  });
  stack.defer(() => connections.close());
  const hasDiscord = current.channels.discord !== undefined;
  const parts = { runtime, config, models, db, notices, isService: plan.isService };
  const features = await openFeatures(parts);
  for (const feature of features) stack.defer(() => feature.close?.());
  const channels = [...plan.channels, ...features.flatMap((feature) => feature.channels ?? [])];

  function apply(next: Config): void {
    for (const warning of next.warnings) if (!current.warnings.includes(warning)) runtime.log.warn(warning);
    if (plan.isService && next.channels.discord && !hasDiscord) {
      notices.notify("Discord is now configured. Restart Talaria to connect it.");
    }
    current = next;
    connections.apply(next.mcp_servers);
    for (const channel of channels) channel.reload?.();
  }
  connections.apply(current.mcp_servers);
  stack.defer(watchConfig(runtime, apply, notices.notify));

  const embeddings = createEmbeddings(runtime, current.embeddings);
  stack.defer(() => embeddings?.close());
  const toolboxFor = toolboxes(parts, { ...plan, features, connections, embeddings });

  const login = stack.adopt(loginCommand(connections), (command) => command.close());
  const gateway = new Gateway({
    ...parts,
    toolboxFor,
    stopBackground: (conversation) => features.reduce((count, each) => count + (each.stop?.(conversation) ?? 0), 0),
    serverStates: () => serverStates(connections),
    channels,
    commands: [
      reloadCommand(connections, () => apply(reloadConfig(runtime))),
      login,
      ...features.flatMap((feature) => feature.commands ?? []),
    ],
  });
  stack.defer(() => gateway.close());
  await gateway.start();
  return { config, models, db, notify: notices.notify };
}
