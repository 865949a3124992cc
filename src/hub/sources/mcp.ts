import { join } from "node:path";
import { McpServerSettings } from "../../config/mcp-servers.ts";
import { oauthAuthorization } from "../../mcp/client/authorization.ts";
import { Connection } from "../../mcp/client/connection.ts";
import { withApprovalsUnder } from "../../mcp/governance.ts";
import { codeOf } from "../../runtime/errors.ts";
import type { JsonObject } from "../../runtime/json.ts";
import { withAliases } from "../executor/aliases.ts";
import type { Integration, IntegrationParts } from "../integration.ts";
import { vaultLoginStore } from "../oauth/vault-store.ts";
import { saveFault, saveIndex } from "../save-index.ts";
import { checkArguments } from "../schema/validate.ts";
import { withoutApiMark } from "./api/result.ts";
import { OWN_COMMAND, settingsOf } from "./settings.ts";
import type { Index, Source } from "./source.ts";

/** Seen from the bundle. */
const LAUNCHER = join(import.meta.dirname, "../bin/talaria.js");
/** Our own servers see the clock and the network as the hub does. */
const SHARED_VARIABLE = /^(TZ|(HTTPS?|NO)_PROXY|NODE_(EXTRA_CA_CERTS|USE_ENV_PROXY|USE_SYSTEM_CA))$/i;

/** One lasting connection, which keeps the stored tools and the stored fault in step with the server. */
export function mcpSource(parts: IntegrationParts, integration: Integration, filled: JsonObject): Source {
  const { name, row } = integration;
  const { runtime } = parts;
  let saving = Promise.resolve();

  function save(work: () => Promise<void>): void {
    saving = saving.then(work).catch((error: unknown) => {
      runtime.log.error({ integration: name, error }, "The state of an integration could not be stored.");
    });
  }

  function offered(): Index {
    return { tools: withAliases(connection.tools()), about: { capabilities: connection.capabilities() } };
  }

  const settings = withOwnCommand(settingsOf(name, McpServerSettings, filled), runtime.home);
  const connection: Connection = new Connection(name, settings, runtime, {
    authorization: oauthAuthorization(runtime, name, settings, vaultLoginStore(parts, name)),
    onListing: () => save(() => saveIndex(parts, row, offered())),
    onState({ state, problem }) {
      if (problem || (state === "ready" && integration.row.fault)) save(() => saveFault(parts, row, problem));
    },
  });
  connection.onNotification((notification) => parts.notify(name, notification));

  return {
    server: connection,
    async index() {
      await connection.refresh();
      await saving;
      return offered();
    },
    check: (tool, args) => checkArguments(tool.inputSchema, args),
    async call(tool, args, context) {
      try {
        return withoutApiMark(await connection.callTool(tool.name, args, withApprovalsUnder(name, context), tool));
      } catch (error) {
        if (codeOf(error) !== "tool_changed") throw error;
        // The call is judged again on the stored tools. Either list may be the older, as other processes store theirs too.
        await connection.refresh().catch(() => {});
        save(() => saveIndex(parts, row, offered()));
        await saving;
        throw error;
      }
    },
    async close(options) {
      await connection.close(options);
      await saving;
    },
  };
}

function withOwnCommand(settings: McpServerSettings, home: string): McpServerSettings {
  if (settings.command !== OWN_COMMAND) return settings;
  const shared = Object.entries(process.env).filter(([name]) => SHARED_VARIABLE.test(name));
  const env = { ...(Object.fromEntries(shared) as Record<string, string>), ...settings.env };
  return { ...settings, command: process.execPath, args: [LAUNCHER, "--home", home, ...settings.args], env };
}
