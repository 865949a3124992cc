import { resolve } from "node:path";
import type { Command } from "commander";
import { replaceCredentials } from "../../config/credentials.ts";
import { editConfig } from "../../config/edit.ts";
import { saveVariable } from "../../config/env-file.ts";
import { loadConfig } from "../../config/load.ts";
import { fileLoginStore } from "../../mcp/oauth/file-store.ts";
import { TalariaError } from "../../runtime/errors.ts";
import type { JsonObject } from "../../runtime/json.ts";
import type { Env } from "../../runtime/runtime.ts";
import { HEADER, pairs, readSecret } from "../arguments.ts";
import { findServer } from "../mcp-servers.ts";
import { badUsage, say } from "../output.ts";
import { startRuntime } from "../start.ts";

interface AddOptions {
  url?: string;
  command?: string;
  env?: string[];
  header?: string[];
  auth?: "oauth" | "header";
  transport?: "http" | "sse";
}

interface Entry extends JsonObject {
  url?: string;
  transport?: string;
  auth?: string;
  headers?: Record<string, string>;
  command?: string;
  args?: string[];
  env?: Record<string, string>;
}

export async function add(command: Command): Promise<void> {
  const [name, words] = command.processedArgs as [string, string[]];
  const options = command.opts<AddOptions>();
  const runtime = startRuntime(command);
  if (!/^[\p{L}\p{N}][\p{L}\p{N}_-]*$/u.test(name))
    throw badUsage("A server's name holds only letters, digits, _ and -.");
  if (Object.hasOwn(loadConfig(runtime).mcp_servers, name)) {
    throw new TalariaError("server_exists", `There is already a server ${name}.`, {
      hint: `Choose another name, or first run: talaria mcp remove ${name}`,
    });
  }
  const url = options.url ?? (!options.command && /^https?:\/\//i.test(words[0] ?? "") ? words.shift() : undefined);
  const given = url === undefined ? stdioEntry(words, options) : await httpEntry(url, words, options);
  const { entry, variables } = withoutSecrets(name, given, runtime.env);

  // In this order a running gateway never meets a placeholder without its value.
  for (const [variable, value] of variables) saveVariable(runtime.home, variable, value);
  editConfig(runtime, ["mcp_servers", name], entry);
  if (variables.size > 0) say(`Saved in .env: ${[...variables.keys()].join(", ")}.`);
  say(`Added ${name}. Next: talaria mcp ${options.auth === "oauth" ? "login" : "test"} ${name}`);
}

export async function remove(command: Command): Promise<void> {
  const [name] = command.processedArgs as [string];
  const runtime = startRuntime(command);
  const { auth } = findServer(runtime, name);
  editConfig(runtime, ["mcp_servers", name], undefined);
  // A later server of the same name must not be handed this one's tokens.
  const login = fileLoginStore(runtime, name);
  if (auth === "oauth") await login.withLock(() => login.write({}));
  say(`Removed ${name}.`);
}

function stdioEntry(words: string[], options: AddOptions): Entry {
  const [program, ...args] = options.command ? [options.command, ...words] : words;
  if (!program)
    throw badUsage("Give the server's URL or its command.", "For example: talaria mcp add NAME -- npx -y PACKAGE");
  if (options.header || options.auth || options.transport) {
    throw badUsage("--header, --auth and --transport are for a server with a URL.");
  }
  return {
    // The gateway may start from another folder.
    command: /^\.\.?\//.test(program) ? resolve(program) : program,
    ...(args.length > 0 && { args }),
    ...(options.env && { env: pairs(options.env, /^(\w+)=(.*)$/s, "--env NAME=VALUE") }),
  };
}

async function httpEntry(url: string, words: string[], options: AddOptions): Promise<Entry> {
  if (!/^https?:\/\/\S+$/i.test(url)) throw badUsage("The URL must start with https:// or http://.");
  if (options.command || options.env || words.length > 0) throw badUsage("Give either a URL or a command, not both.");
  const headers = pairs(options.header ?? [], HEADER, '--header "Name: value"');
  if (options.auth === "header" && !options.header) headers.Authorization = `Bearer ${await readToken()}`;
  return {
    url,
    ...(options.transport && { transport: options.transport }),
    ...(options.auth === "oauth" && { auth: "oauth" }),
    ...(Object.keys(headers).length > 0 && { headers }),
  };
}

async function readToken(): Promise<string> {
  const token = (await readSecret("Bearer token")).trim().replace(/^Bearer +/i, "");
  if (!/^\S+$/.test(token)) throw badUsage("No token was given.", "Pipe it in, or use --header.");
  return token;
}

/** The entry with a placeholder for each credential, and the variables that hold them. */
function withoutSecrets(server: string, given: Entry, env: Env): { entry: Entry; variables: Map<string, string> } {
  const variables = new Map<string, string>();
  const entry = replaceCredentials(given, ({ name, value }) => {
    if (value.includes("${")) return value;
    const stem = `MCP_${server}_${name || "secret"}`.toUpperCase().replace(/\W/g, "_");
    let variable = stem;
    for (let number = 2; (variables.get(variable) ?? env[variable] ?? value) !== value; number++)
      variable = `${stem}_${number}`;
    variables.set(variable, value);
    return `\${${variable}}`;
  });
  return { entry, variables };
}
