import type { Command } from "commander";
import { listen, type ListenOptions } from "../../http/listen.ts";
import { openHub, type Hub } from "../../hub/hub.ts";
import { addHubRoutes } from "../../hub/routes.ts";
import { HUB_INFO } from "../../hub/service.ts";
import { startRuntime, stopRequested } from "../start.ts";

/** Whoever can start this command can read the hub's files, so it needs no token. */
const STDIO_CALLER = { id: "stdio", name: "hub stdio" };

export async function serve(command: Command): Promise<void> {
  const stopped = stopRequested();
  const options = command.opts<ListenOptions & { apply?: string }>();
  const runtime = startRuntime(command, "info");
  await using stack = new AsyncDisposableStack();

  const hub = stack.adopt(await openHub(runtime), (opened) => opened.close());
  if (options.apply) await applyFirst(hub, options.apply);
  const listener = stack.adopt(await listen(options, runtime.log), (opened) => opened.close());
  stack.adopt(addHubRoutes(listener.app, hub, listener.publicUrl), (routes) => routes.close());
  listener.serve();
  runtime.log.info(`The hub is ready at ${listener.url}`);
  await stopped;
}

export async function stdio(command: Command): Promise<void> {
  const stopped = stopRequested();
  const runtime = startRuntime(command);
  const hub = await openHub(runtime);
  try {
    const service = await hub.service(command.opts<{ toolkit: string }>().toolkit, STDIO_CALLER);
    const { serveStdio } = await import("../../mcp/serving/stdio.ts");
    await serveStdio({ info: HUB_INFO, runtime }, service, stopped);
  } finally {
    await hub.close();
  }
}

/** An integration that cannot be read does not keep the others from being served. */
async function applyFirst(hub: Hub, file: string): Promise<void> {
  const { applyHubFile } = await import("../../hub/admin/apply.ts");
  const { integrations, warnings } = await applyHubFile(hub, file);
  for (const warning of warnings) hub.runtime.log.warn(warning);
  for (const { name, failure } of integrations)
    if (failure) hub.runtime.log.warn({ integration: name }, failure.message);
}
