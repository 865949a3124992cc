// Listing tools proves little: a spec is public, and a server lists its tools before it has tried its key.
import { codeOf, explain, TalariaError } from "../../runtime/errors.ts";
import { shorten } from "../../runtime/text.ts";
import type { Hub } from "../hub.ts";
import type { Integration } from "../integration.ts";
import { outcomeOf } from "../outcome.ts";
import type { Refreshed } from "../refresh.ts";
import type { Check } from "./preset.ts";
import { stampOf } from "./stamp.ts";

const CHECK_MS = 120_000;

/** Makes the one harmless call that the integration's preset names. It is the owner's own, so no rule applies. */
export async function checkHealth(hub: Hub, integration: Integration): Promise<Refreshed> {
  const check = stampOf(integration.definition())?.check;
  if (!check?.tool.length || integration.tools().length === 0) return { warnings: [] };
  const tool = check.tool.find((name) => integration.find(name));
  if (!tool) return { warnings: [`It was not checked, as it has no tool ${check.tool.join(" or ")}.`] };
  try {
    await call(integration, tool, check);
    return { warnings: [] };
  } catch (error) {
    const code = codeOf(error);
    if (code === undefined) throw error;
    return { warnings: [], failure: { code, message: shorten(hub.runtime.secrets.mask(explain(error)), 1000) } };
  }
}

async function call(integration: Integration, tool: string, check: Check): Promise<void> {
  const source = await integration.source();
  const definition = await integration.toolDefinition(integration.find(tool)?.name ?? tool);
  const signal = AbortSignal.timeout(CHECK_MS);
  const result = await source.call(definition, check.arguments, { signal }).catch((error: unknown) => {
    throw signal.aborted ? failed(tool, `no answer within ${CHECK_MS / 1000} s.`) : error;
  });
  const outcome = outcomeOf(result);
  if (outcome.ok) return;
  const { message, status } = outcome.error;
  throw failed(tool, status ? `${message} (HTTP ${status})` : message);
}

function failed(tool: string, cause: string): TalariaError {
  return new TalariaError("check_failed", `Its check, ${tool}, failed: ${cause}`);
}
