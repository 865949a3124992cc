import type { Hub } from "../hub.ts";
import type { Integration } from "../integration.ts";
import { TalariaError } from "../../runtime/errors.ts";
import { placed, Policy, usualRuling, type Verdict } from "../policy.ts";
import { pathsOf } from "../paths.ts";
import type { Kind } from "../sources/source.ts";

export interface IntegrationStatus extends Record<Verdict, number> {
  name: string;
  kind: Kind;
  tools: number;
  indexedAt: number | undefined;
  fault: string | undefined;
}

export function findIntegration({ catalog }: Hub, name: string): Integration {
  const integration = catalog.integrations.get(name);
  if (integration) return integration;
  throw new TalariaError("integration_not_found", `There is no integration ${name}.`, {
    hint: "List them with: talaria hub list",
  });
}

/** Its tools are counted by their verdict under the hub-wide rules and its preset's. */
export function statusOf({ catalog }: Hub, integration: Integration): IntegrationStatus {
  const { name, kind, indexed_at, fault } = integration.row;
  const policy = new Policy(placed(catalog.governance.policies));
  const counts = { allow: 0, ask: 0, block: 0 };
  for (const tool of integration.tools()) {
    const paths = pathsOf(tool);
    counts[usualRuling([...policy.rulesFor(paths), ...integration.presetRules(paths)], tool.readOnly).verdict]++;
  }
  const tools = integration.tools().length;
  return { name, kind, tools, ...counts, indexedAt: indexed_at ?? undefined, fault: fault ?? undefined };
}
