import type { ServerNotification } from "@modelcontextprotocol/client";
import { GOVERNING } from "../mcp/governance.ts";
import type { Service } from "../mcp/service.ts";
import { VERSION } from "../runtime/version.ts";
import type { Caller } from "./caller.ts";
import { Content } from "./content.ts";
import type { Hub } from "./hub.ts";
import { chooseSurface } from "./modes/choose.ts";
import type { Surface } from "./modes/surface.ts";
import { revisiting } from "./revisit.ts";
import type { Toolkit } from "./toolkit.ts";

type Listener = (notification: ServerNotification) => void;

export const HUB_INFO = { name: "talaria", version: VERSION };
const CAPABILITIES = { ...GOVERNING, tools: { listChanged: true } };

/** Publishes a toolkit in its mode, and keeps it so across changes. The result gives each caller's `Service`. */
export async function publish(hub: Hub, toolkit: Toolkit): Promise<(caller: Caller) => Service> {
  const listeners = new Set<Listener>();
  const first = chooseSurface(hub, toolkit);
  let rebuilding: Promise<unknown> = first;
  let surface: Surface;

  function notify(notification: ServerNotification): void {
    for (const listener of listeners) listener(notification);
  }

  async function rebuild(): Promise<void> {
    const next = await chooseSurface(hub, toolkit);
    const isSame = JSON.stringify(next.tools) === JSON.stringify(surface.tools);
    surface = { tools: isSame ? surface.tools : next.tools, callTool: next.callTool.bind(next) };
    if (!isSame) notify({ method: "notifications/tools/list_changed" });
  }

  const stopFollowing = toolkit.onChange(() => {
    rebuilding = rebuilding.then(rebuild).catch((error: unknown) => {
      hub.runtime.log.error({ toolkit: toolkit.name, error }, "The toolkit's tools could not be listed again.");
    });
  });
  try {
    surface = await first;
  } catch (error) {
    stopFollowing();
    throw error;
  }

  const content = new Content(hub, toolkit);
  content.follow(notify);
  const revisit = revisiting(hub, toolkit);

  return (caller) => ({
    capabilities: () => ({ ...CAPABILITIES, ...content.capabilities() }),
    tools() {
      revisit();
      return surface.tools;
    },
    async callTool(name, args, context) {
      await rebuilding;
      return await surface.callTool(name, args, caller, context);
    },
    request: (method, params, context) => content.request({ method, params: { ...params }, caller, context }) as never,
    onNotification(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
  });
}
