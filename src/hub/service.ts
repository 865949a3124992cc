import type { ServerNotification } from "@modelcontextprotocol/client";
import { GOVERNING } from "../mcp/governance.ts";
import { RPC, RpcError } from "../mcp/rpc-error.ts";
import type { Service } from "../mcp/service.ts";
import type { Caller } from "./caller.ts";
import type { Hub } from "./hub.ts";
import { chooseSurface } from "./modes/choose.ts";
import type { Surface } from "./modes/surface.ts";
import type { Toolkit } from "./toolkit.ts";

type Listener = (notification: ServerNotification) => void;

const CAPABILITIES = { ...GOVERNING, tools: { listChanged: true } };

/** Publishes a toolkit in its mode, and keeps it so across changes. The result gives each caller's `Service`. */
export async function publish(hub: Hub, toolkit: Toolkit): Promise<(caller: Caller) => Service> {
  const listeners = new Set<Listener>();
  const first = chooseSurface(hub, toolkit);
  let rebuilding: Promise<unknown> = first;
  let surface: Surface;

  async function rebuild(): Promise<void> {
    const next = await chooseSurface(hub, toolkit);
    const isSame = JSON.stringify(next.tools) === JSON.stringify(surface.tools);
    surface = { tools: isSame ? surface.tools : next.tools, callTool: next.callTool.bind(next) };
    if (!isSame) for (const listener of listeners) listener({ method: "notifications/tools/list_changed" });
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

  return (caller) => ({
    capabilities: () => CAPABILITIES,
    tools: () => surface.tools,
    async callTool(name, args, context) {
      await rebuilding;
      return await surface.callTool(name, args, caller, context);
    },
    request: (method) => Promise.reject(new RpcError(RPC.methodNotFound, `This toolkit does not offer ${method}.`)),
    onNotification(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
  });
}
