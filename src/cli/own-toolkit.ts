import type { Config } from "../config/load.ts";
import type { Hub } from "../hub/hub.ts";
import type { Service } from "../mcp/service.ts";

/** Who the agent is in the audit log and the grants of a hub in its own home. */
const GATEWAY_CALLER = { id: "gateway", name: "gateway" };

/** The toolkit that `hub.toolkit` gives the agent: the very service that the hub publishes over HTTP. */
export async function ownToolkit(hub: Hub, config: Config): Promise<Service | undefined> {
  return config.hub.toolkit === "none" ? undefined : await hub.service(config.hub.toolkit, GATEWAY_CALLER);
}
