import { join } from "node:path";
import { Option, type Command } from "commander";
import { variableOf } from "../../config/variables.ts";
import type { ListenOptions } from "../../http/listen.ts";
import { randomToken } from "../../runtime/digest.ts";
import { readText, writePrivateFile } from "../../runtime/files.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { VERSION } from "../../runtime/version.ts";
import { serviceOf } from "../../servers/kit.ts";
import { flagOf, SERVERS, type Entry } from "../../servers/registry.ts";
import { badUsage } from "../output.ts";
import { startRuntime, stopRequested } from "../start.ts";

const MIN_TOKEN_LENGTH = 16;

export async function serve(command: Command): Promise<void> {
  const stopped = stopRequested();
  const name = command.name();
  const entry = SERVERS[name] as Entry;
  const { http: port, host, publicUrl } = command.opts<Omit<ListenOptions, "port"> & { http?: number }>();
  const runtime = startRuntime(command, port === undefined ? "warn" : "info");
  const settings = readSettings(command, entry, runtime);
  if ("zone" in settings && !settings.zone) await adoptTimezone(runtime);
  await using stack = new AsyncDisposableStack();

  const server = stack.adopt(await (await entry.load()).open(settings, runtime), (opened) => opened.close?.());
  const service = serviceOf(server, runtime);
  const publisher = { info: { name: `talaria-${name}`, version: VERSION }, runtime };
  if (port === undefined) {
    const { serveStdio } = await import("../../mcp/serving/stdio.ts");
    return await serveStdio(publisher, service, stopped);
  }

  const { serveHttp } = await import("../../servers/http.ts");
  const token = tokenOf(name, runtime);
  const listener = await serveHttp(publisher, service, token, { port, host, publicUrl });
  stack.defer(() => listener.close());
  runtime.log.info(`The ${name} server is ready at ${listener.url}/mcp`);
  await stopped;
}

/** A container's clocks are in UTC, and "08:00" means its owner's. */
async function adoptTimezone(runtime: Runtime): Promise<void> {
  const zone = (await import("../../config/load.ts")).loadTimezone(runtime);
  if (zone) process.env.TZ = zone;
}

/** A flag comes first. The process's own variable beats the home's `.env`, since it is how a hub sets up each child. */
function readSettings(command: Command, entry: Entry, runtime: Runtime): Record<string, string | undefined> {
  const values: Record<string, string | undefined> = {};
  for (const [key, setting] of Object.entries(entry.settings)) {
    const variable = variableOf(command.name(), key);
    const flagged = command.getOptionValue(new Option(flagOf(key)).attributeName()) as string | undefined;
    const value = (flagged ?? process.env[variable] ?? runtime.env[variable])?.trim() || setting.default;
    if (value === undefined && setting.required) {
      throw badUsage(`The ${command.name()} server needs ${setting.about}.`, `Give ${flagOf(key)} or set ${variable}.`);
    }
    if (setting.secret === true || (setting.secret && value?.includes("://"))) runtime.secrets.add(value);
    values[key] = value;
  }
  return values;
}

/** Without a chosen token, one is made at the first start and kept in the home. */
function tokenOf(name: string, { env, home, log, secrets }: Runtime): string {
  const path = join(home, "server-tokens", name);
  const chosen = env.TALARIA_SERVER_TOKEN?.trim();
  if (!chosen && readText(path) === undefined) writePrivateFile(path, `${randomToken()}\n`);
  const token = chosen || (readText(path) ?? "").trim();
  if (token.length < MIN_TOKEN_LENGTH) {
    throw badUsage(`The token in ${chosen ? "TALARIA_SERVER_TOKEN" : path} has under ${MIN_TOKEN_LENGTH} characters.`);
  }
  if (!chosen) log.info(`Clients must send the bearer token in ${path}`);
  secrets.add(token);
  return token;
}
