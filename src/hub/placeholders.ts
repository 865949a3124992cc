// A stored definition holds `${NAME}` in the place of each value that the vault keeps.
import { TalariaError } from "../runtime/errors.ts";
import { mapStrings, type JsonObject } from "../runtime/json.ts";
import { MCP_VARIABLES, VARIABLE } from "../config/variables.ts";
import type { Vault } from "./vault.ts";

export function placeholdersIn(value: unknown): string[] {
  const names = [...JSON.stringify(value).matchAll(VARIABLE)].map(([, name = ""]) => name);
  return [...new Set(names)].filter((name) => !MCP_VARIABLES.has(name));
}

export function fill<T>(definition: T, values: ReadonlyMap<string, string>): T {
  return mapStrings(definition, (text) => text.replace(VARIABLE, (whole, name: string) => values.get(name) ?? whole));
}

/** Only the vault is asked, never the environment. Throws `connection_value_missing`. */
export async function fillFromVault(integration: string, definition: JsonObject, vault: Vault): Promise<JsonObject> {
  const values = new Map<string, string>();
  for (const name of placeholdersIn(definition)) {
    const value = await vault.get(name);
    if (value === undefined) {
      throw new TalariaError("connection_value_missing", `${integration} is unavailable: ${name} is not set.`, {
        hint: `Run: talaria hub secret set ${name}`,
      });
    }
    values.set(name, value);
  }
  return fill(definition, values);
}
