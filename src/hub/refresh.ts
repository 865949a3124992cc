import { flag } from "../config/fields.ts";
import { codeOf, explain } from "../runtime/errors.ts";
import type { Hub } from "./hub.ts";
import type { Integration } from "./integration.ts";
import { saveFault, saveIndex } from "./save-index.ts";
import type { Index } from "./sources/source.ts";

export interface Refreshed {
  warnings: string[];
  /** Why the upstream could not be read. Its last good tools stay. */
  failure?: { code: string; message: string };
}

/** Asks an upstream for its tools, and stores them. */
export async function refresh(hub: Hub, integration: Integration): Promise<Refreshed> {
  const { row } = integration;
  try {
    const index: Index = isEnabled(integration) ? await (await integration.source()).index() : { tools: [], about: {} };
    await saveIndex(hub, row, index);
    return { warnings: index.warnings ?? [] };
  } catch (error) {
    const code = codeOf(error);
    if (code === undefined) throw error;
    if (!integration.isClosed) await saveFault(hub, row, error);
    return { warnings: [], failure: { code, message: hub.runtime.secrets.mask(explain(error)) } };
  }
}

function isEnabled(integration: Integration): boolean {
  return flag.safeParse(integration.definition().enabled).data !== false;
}
