// Turns an integration as it was written into what is stored: no credential in it, and no path that depends on a folder.
import { hash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { canonicalJson, mapStrings, type JsonObject } from "../../runtime/json.ts";
import { commandArguments } from "../../config/mcp-servers.ts";
import type { Env } from "../../runtime/runtime.ts";
import { mayHoldCredential, namesCredential, replaceCredentials } from "../../config/credentials.ts";
import { fill, placeholdersIn } from "../placeholders.ts";
import { stampOf } from "../presets/stamp.ts";
import { valuesOf } from "./hub-file.ts";

/** Starts the name of a credential that was written out in a definition. It goes when nothing refers to it. */
export const CAPTURED = "HUB_";

const PATH_KEYS = new Set(["openapi", "graphql", "schema", "cwd", "client_key", "client_cert"]);

export interface Prepared {
  definition: JsonObject;
  secrets: { name: string; value: string; masked: boolean }[];
}

export function prepare(name: string, written: JsonObject, folder: string, env: Env): Prepared {
  const values = valuesOf(written, env);
  const anchored = anchorPaths(withTextValues(written), folder, values);
  const secrets: Prepared["secrets"] = [];
  const inCredentials = new Set<string>();

  const definition = replaceCredentials(anchored, ({ value }, keys, index) => {
    const variables = placeholdersIn(value);
    for (const variable of variables) inCredentials.add(variable);
    if (variables.length > 0) return value;
    const secret = capturedName(name, addressOf(anchored), keys, index);
    secrets.push({ name: secret, value, masked: true });
    return `\${${secret}}`;
  });
  const handedOver = placeholdersIn([written.env, written.args]);
  for (const [variable, value] of values) {
    const isHandedOver = handedOver.includes(variable) && mayHoldCredential(variable, value);
    secrets.push({
      name: variable,
      value,
      masked: inCredentials.has(variable) || namesCredential(variable) || isHandedOver,
    });
  }
  return { definition, secrets };
}

/** What an integration talks to. Once that changes, its tools, logins and grants no longer hold. */
export function addressOf(definition: JsonObject): string {
  const { base_url, url, graphql, openapi, command, server_variables } = definition;
  const address = [base_url, url, graphql, openapi, command].find((value) => typeof value === "string") ?? "";
  const origin = /^https?:/i.test(address) ? URL.parse(address)?.origin : undefined;
  const stamp = stampOf(definition);
  return canonicalJson([origin ?? address, server_variables, ...(stamp ? [stamp.name, stamp.origins] : [])]);
}

/** The address is part of the name, so that a credential for one host never fills a definition for another. */
function capturedName(integration: string, address: string, keys: string[], index: number): string {
  const tag = hash("sha256", JSON.stringify([integration, address, keys, index])).slice(0, 6);
  const label = keys.findLast((key) => !/^\d+$/.test(key));
  return `${CAPTURED}${integration}_${label}_${tag}`.replace(/\W/g, "_").toUpperCase();
}

/** Credentials are looked for in strings, but YAML reads bare digits as a number, and `args` may be one string. */
function withTextValues(definition: JsonObject): JsonObject {
  const result = { ...definition };
  if (definition.args) result.args = commandArguments.safeParse(definition.args).data ?? definition.args;
  for (const key of ["headers", "query", "env", "basic"].filter((each) => definition[each])) {
    result[key] = JSON.parse(JSON.stringify(definition[key]), (_, value: unknown) =>
      typeof value === "number" ? String(value) : value,
    );
  }
  return result;
}

export function isRelative(text: string): boolean {
  return !/^(\/|~|\$\{|\w+:\/\/|$)/.test(text);
}

/** A relative path counts from `folder`, where a command also runs if it or an argument names something there. */
function anchorPaths(definition: JsonObject, folder: string, values: Map<string, string>): JsonObject {
  const isInFolder = (text: string): boolean =>
    isRelative(fill(text, values)) && (/^\.\.?\//.test(text) || existsSync(join(folder, fill(text, values))));
  // `ssl_verify` may be a word, and the third item of `client_cert` is a passphrase.
  const isPath = (text: string, [key = "", index]: string[]): boolean =>
    key === "ssl_verify" ? isInFolder(text) : PATH_KEYS.has(key) && index !== "2" && isRelative(fill(text, values));
  const anchored = mapStrings(definition, (text, keys) => (isPath(text, keys) ? join(folder, text) : text));
  const words = [definition.command, definition.args].flat().filter((word) => typeof word === "string");
  return !definition.cwd && words.some(isInFolder) ? { ...anchored, cwd: folder } : anchored;
}
