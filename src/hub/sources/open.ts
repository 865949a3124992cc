import type { JsonObject } from "../../runtime/json.ts";
import { registerCredentials } from "../../config/credentials.ts";
import type { Integration, IntegrationParts } from "../integration.ts";
import type { Source } from "./source.ts";

/** Loads only the code of this kind of upstream. `filled` is the definition with the vault's values. */
export async function openSource(
  parts: IntegrationParts,
  integration: Integration,
  filled: JsonObject,
): Promise<Source> {
  // One variable may hold a whole URL, of which a part is a credential.
  registerCredentials(parts.runtime.secrets, filled);
  if (integration.kind !== "mcp") return (await import("./api.ts")).apiSource(parts, integration, filled);
  return (await import("./mcp.ts")).mcpSource(parts, integration, filled);
}
