import type * as z from "zod";
import { McpServerSettings } from "../../config/mcp-servers.ts";
import { YamlFile } from "../../config/yaml-file.ts";
import type { JsonObject } from "../../runtime/json.ts";
import { graphQlSettings, openApiSettings } from "./api/settings.ts";
import type { Kind } from "./source.ts";

/** The command that stands for the hub's own copy of Talaria, wherever that is installed by then. */
export const OWN_COMMAND = "talaria";

export const SETTINGS: Record<Kind, z.ZodType> = {
  mcp: McpServerSettings,
  openapi: openApiSettings,
  graphql: graphQlSettings,
};

/** Undefined if the definition names nothing to connect to. */
export function kindOf(definition: JsonObject): Kind | undefined {
  if (definition.openapi) return "openapi";
  if (definition.graphql) return "graphql";
  return definition.url || definition.command ? "mcp" : undefined;
}

/** Reads a stored definition as its file was read: unknown keys are left out. Throws `config_invalid`. */
export function settingsOf<Settings>(name: string, schema: z.ZodType<Settings>, filled: JsonObject): Settings {
  return new YamlFile(`The integration ${name}`, "").parse(schema, structuredClone(filled));
}
