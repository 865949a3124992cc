import type { Command } from "commander";
import { addApiRoutes } from "../../channels/api/routes.ts";
import { Line } from "../../channels/line.ts";
import { listen, type ListenOptions } from "../../http/listen.ts";
import { openHub } from "../../hub/hub.ts";
import { addHubRoutes } from "../../hub/routes.ts";
import { explain } from "../../runtime/errors.ts";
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

  const faults: string[] = [];
  /** Jobs and messages do not need the hub. With no chat to tell the owner in, stopping is the way to be noticed. */
  function goOnWithout(error: unknown): undefined {
    if (!config.channels.discord) throw error;
    faults.push(`The agent runs without the hub's tools until you mend this and restart Talaria. ${explain(error)}`);
  }

  const hub = stack.adopt(await openHub(runtime).catch(goOnWithout), (opened) => opened?.close());
  const listener = stack.adopt(await listen(command.opts<ListenOptions>(), runtime.log), (opened) => opened.close());
  if (hub) stack.adopt(addHubRoutes(listener.app, hub, listener.publicUrl), (routes) => routes.close());

  const api = new Line("api_server");
  const toolkit = hub && (await ownToolkit(hub, config).catch(goOnWithout));
  const plan = { config, channels: [api], isService: true, hub: toolkit, discoverySeconds: 1.5 };
  const gateway = await startGateway(runtime, plan, stack);
  for (const fault of faults) gateway.notify(fault);
  addApiRoutes(listener.app, api, runtime, gateway.config);
  listener.serve();
  runtime.log.info(`Talaria is ready at ${listener.url}`);

  const leaving = new AbortController();
  stack.defer(() => leaving.abort());
  void ensureModel(runtime, config, leaving.signal);
  await stopped;
}
