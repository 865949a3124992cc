import type { Command } from "commander";
import { addApiRoutes } from "../../channels/api/routes.ts";
import { Line } from "../../channels/line.ts";
import { listen, type ListenOptions } from "../../http/listen.ts";
import { openHub } from "../../hub/hub.ts";
import { addHubRoutes } from "../../hub/routes.ts";
import { ensureModel } from "../choose-model.ts";
import { ownToolkit } from "../own-toolkit.ts";
import { startRuntime, stopRequested } from "../start.ts";
import { loadAndWarn, lockHome, startGateway } from "../wire-gateway.ts";

export async function up(command: Command): Promise<void> {
  const stopped = stopRequested();
  const runtime = startRuntime(command, "info");
  const config = loadAndWarn(runtime);
  await using stack = new AsyncDisposableStack();
  await lockHome(runtime, stack);

  const hub = stack.adopt(await openHub(runtime), (opened) => opened.close());
  const listener = stack.adopt(await listen(command.opts<ListenOptions>(), runtime.log), (opened) => opened.close());
  stack.adopt(addHubRoutes(listener.app, hub, listener.publicUrl), (routes) => routes.close());

  const api = new Line("api_server");
  const plan = { config, channels: [api], isService: true, hub: await ownToolkit(hub, config), discoverySeconds: 1.5 };
  const gateway = await startGateway(runtime, plan, stack);
  addApiRoutes(listener.app, api, runtime, gateway.config);
  listener.serve();
  runtime.log.info(`Talaria is ready at ${listener.url}`);

  const leaving = new AbortController();
  stack.defer(() => leaving.abort());
  void ensureModel(runtime, config, leaving.signal);
  await stopped;
}
