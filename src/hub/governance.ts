// The toolkits and the rules, as stored: one document, so that a reader never sees half of a change.
import { TalariaError } from "../runtime/errors.ts";
import type { Rule } from "./policy.ts";
import type { HubDb } from "./schema.ts";

export const DEFAULT_TOOLKIT = "default";
export const MODES = ["auto", "direct", "search", "code"] as const;

/** `applied` marks what `hub apply` created, and so may remove. */
export interface StoredRule extends Rule {
  applied?: boolean;
}

export interface ToolkitSettings {
  name: string;
  include: string[];
  exclude: string[];
  policies: StoredRule[];
  mode: (typeof MODES)[number];
  /** Whether `direct` mode puts the integration's name before each tool's. */
  prefix: boolean;
  /** Whether the model may answer an `ask` itself, through `resume`. */
  self_approval: boolean;
  /** Seconds that an approval waits for a person. */
  approval_timeout: number;
  applied?: boolean;
}

export interface Retention {
  keep_days: number;
  keep_rows: number;
}

export interface Governance {
  policies: StoredRule[];
  /** Always holds `default`. */
  toolkits: ToolkitSettings[];
  audit: Retention;
}

export const DEFAULT_RETENTION: Retention = { keep_days: 90, keep_rows: 1_000_000 };

/** `default` starts with every tool, and any other toolkit with none. */
export function newToolkit(name: string): ToolkitSettings {
  return {
    name,
    include: name === DEFAULT_TOOLKIT ? ["*"] : [],
    exclude: [],
    policies: [],
    mode: "auto",
    prefix: true,
    self_approval: false,
    approval_timeout: 3600,
  };
}

export async function readGovernance(db: HubDb): Promise<Governance> {
  const row = await db.selectFrom("settings").select("value").where("name", "=", "governance").executeTakeFirst();
  if (row) return JSON.parse(row.value) as Governance;
  return { policies: [], toolkits: [newToolkit(DEFAULT_TOOLKIT)], audit: DEFAULT_RETENTION };
}

export async function writeGovernance(db: HubDb, governance: Governance): Promise<void> {
  const value = JSON.stringify(governance);
  await db
    .insertInto("settings")
    .values({ name: "governance", value })
    .onConflict((conflict) => conflict.column("name").doUpdateSet({ value }))
    .execute();
}

export function findToolkit({ toolkits }: Governance, name: string): ToolkitSettings {
  const found = toolkits.find((toolkit) => toolkit.name === name);
  if (found) return found;
  throw new TalariaError("toolkit_not_found", `There is no toolkit ${name}.`, {
    hint: `The toolkits are: ${toolkits.map((toolkit) => toolkit.name).join(", ")}.`,
  });
}
