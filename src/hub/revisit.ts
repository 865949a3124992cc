// Keeps the stored tools true without polling: a client's interest in a toolkit is what prompts a look at its upstreams.
import type { Hub } from "./hub.ts";
import type { Integration } from "./integration.ts";
import type { Toolkit } from "./toolkit.ts";

const PAUSE_MS = 30_000;
/** After the answer that prompted it, and after start-up. */
const DELAY_MS = 250;
const STALE_MS = 86_400_000;

/** Returns a function to call whenever a client lists the toolkit. It never waits. */
export function revisiting(hub: Hub, toolkit: Toolkit): () => void {
  const { now, log } = hub.runtime;
  let notBefore = 0;

  async function revisit(): Promise<void> {
    const due = toolkit.integrations().filter((integration) => isDue(integration, now()));
    if (due.length === 0) return;
    const { refresh } = await import("./refresh.ts");
    await Promise.all(due.map((integration) => refresh(hub, integration)));
  }

  return () => {
    if (now() < notBefore) return;
    notBefore = now() + PAUSE_MS;
    setTimeout(() => {
      revisit().catch((error: unknown) => log.warn({ error }, "The integrations could not be read again."));
    }, DELAY_MS).unref();
  };
}

/** An MCP connection, once opened, follows its server by itself. One to a URL is cheap, but a command costs a process. */
function isDue(integration: Integration, now: number): boolean {
  const { kind, listing, indexed_at } = integration.row;
  if (kind !== "mcp") return listing === null;
  if (integration.isOpen) return false;
  const isRemote = integration.definition().url !== undefined && listing !== "[]";
  return isRemote || now - (indexed_at ?? 0) > STALE_MS;
}
