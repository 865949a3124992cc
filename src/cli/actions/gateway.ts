import type { Command } from "commander";
import { Line } from "../../channels/line.ts";
import { backlog } from "../../gateway/backlog.ts";
import { GATEWAY_SCHEMA, type Tables } from "../../gateway/schema.ts";
import type { ListenOptions } from "../../http/listen.ts";
import { openStore } from "../../store/database.ts";
import { isGatewayRunning } from "../gateway-lock.ts";
import { print, printJson } from "../output.ts";
import { startRuntime, stopRequested } from "../start.ts";
import { loadAndWarn, lockHome, startGateway } from "../wire-gateway.ts";

export async function run(command: Command): Promise<void> {
  const stopped = stopRequested();
  const runtime = startRuntime(command, "info");
  const config = loadAndWarn(runtime);
  await using stack = new AsyncDisposableStack();
  await lockHome(runtime, stack);

  const options = command.opts<Omit<ListenOptions, "port"> & { port?: number }>();
  const { apiServer } = config.channels;
  const port = options.port ?? apiServer?.port;
  const host = command.getOptionValueSource("host") === "default" ? (apiServer?.host ?? options.host) : options.host;
  const listener =
    port === undefined
      ? undefined
      : await (await import("../../http/listen.ts")).listen({ ...options, host, port }, runtime.log);
  if (listener) stack.defer(() => listener.close());

  // Loaded first: once the gateway has started, any further loading would queue behind Discord's libraries.
  const routes = listener && (await import("../../channels/api/routes.ts"));
  const api = new Line("api_server");
  const gateway = await startGateway(
    runtime,
    { config, channels: [api], isService: true, discoverySeconds: 1.5 },
    stack,
  );
  if (routes) {
    routes.addApiRoutes(listener.app, api, runtime, gateway.config);
    listener.serve();
  } else if (!config.channels.discord) {
    runtime.log.warn("Nobody can reach this gateway. Set DISCORD_BOT_TOKEN or API_SERVER_KEY in the home's .env file.");
  }
  runtime.log.info(listener ? `The gateway is ready at ${listener.url}` : "The gateway is ready.");
  await stopped;
}

export async function status(command: Command): Promise<void> {
  const runtime = startRuntime(command);
  const running = isGatewayRunning(runtime);
  const store = await openStore<Tables>(runtime, GATEWAY_SCHEMA);
  const { unanswered, undelivered } = await backlog(store.db).finally(() => store.close());
  if (!running) process.exitCode = 1;
  if (command.opts().json) return printJson({ running, unanswered, undelivered });
  print(
    `The gateway is ${running ? "running" : "not running"}. Messages to answer: ${unanswered}. To deliver: ${undelivered}.`,
  );
}
