import { join } from "node:path";
import type * as z from "zod";
import { readText } from "../runtime/files.ts";
import { isObject } from "../runtime/json.ts";
import type { Env, Runtime } from "../runtime/runtime.ts";
import { namesSecret, type Secrets } from "../runtime/secrets.ts";
import { agentKeys, timeZone, zoneOfEnvironment } from "./agent.ts";
import { browserKeys, credentialsOfChrome } from "./browser.ts";
import { cronKeys } from "./cron.ts";
import { section } from "./fields.ts";
import { checkHooks, hookKeys } from "./hooks.ts";
import { mcpKeys } from "./mcp-servers.ts";
import { memoryKeys } from "./memory.ts";
import { modelKeys, readModels, type ModelsSettings } from "./models.ts";
import { platformKeys, readPlatforms, type PlatformsSettings } from "./platforms.ts";
import { searchKeys } from "./search.ts";
import { checkTerminal, terminalKeys } from "./terminal.ts";
import { YamlFile } from "./yaml-file.ts";

const ConfigFile = section({
  ...modelKeys,
  ...agentKeys,
  ...browserKeys,
  ...cronKeys,
  ...hookKeys,
  ...mcpKeys,
  ...memoryKeys,
  ...platformKeys,
  ...searchKeys,
  ...terminalKeys,
});

/** The keys of `config.yaml` as written, and the settings that are worked out from several keys and the environment. */
export type Config = z.output<typeof ConfigFile> & {
  models: ModelsSettings;
  channels: PlatformsSettings;
  warnings: string[];
  /** The keys that have no effect here. One warning sums them up. */
  unused: string[];
};

export function configPath(home: string): string {
  return join(home, "config.yaml");
}

/** Reads the home's `config.yaml`, which may be absent, and registers its secrets for masking. */
export function loadConfig({ home, env, secrets }: Runtime): Config {
  const path = configPath(home);
  const config = parseConfig(path, readText(path) ?? "", env);
  registerSecrets(secrets, env);
  registerSecrets(secrets, config);
  registerSecrets(secrets, credentialsOfChrome(config));
  return config;
}

/** The `timezone` alone, for a process that no other key concerns. */
export function loadTimezone({ home, env }: Runtime): string | undefined {
  const file = new YamlFile(configPath(home), readText(configPath(home)) ?? "");
  return zoneOfEnvironment(env) ?? file.parse(section({ timezone: timeZone.optional() }), file.data(env)).timezone;
}

/** Throws `config_invalid`, with the file, the line and the cause of each fault. */
export function parseConfig(path: string, source: string, env: Env): Config {
  const file = new YamlFile(path, source);
  const keys = file.parse(ConfigFile, file.data(env));
  checkTerminal(keys, path, file);
  checkHooks(keys, file);
  return {
    ...keys,
    timezone: zoneOfEnvironment(env) ?? keys.timezone,
    models: readModels(keys, env, file),
    channels: readPlatforms(keys, env, file),
    warnings: file.warnings,
    unused: file.unused,
  };
}

function registerSecrets(secrets: Secrets, value: unknown, name = ""): void {
  if (typeof value === "string" && namesSecret(name) && !/(_env|_cmd|_file|_path|_url|_method)$/i.test(name))
    secrets.add(value);
  else if (Array.isArray(value)) for (const item of value) registerSecrets(secrets, item);
  else if (isObject(value)) for (const [key, item] of Object.entries(value)) registerSecrets(secrets, item, key);
}
