import type { Command } from "commander";
import { indexIntegration } from "../../hub/admin/apply.ts";
import { findIntegration } from "../../hub/admin/status.ts";
import type { Hub } from "../../hub/hub.ts";
import { ownerOf } from "../../hub/oauth/routes.ts";
import { integrationLogin } from "../../hub/oauth/upstream.ts";
import type { OAuthTarget } from "../../mcp/oauth/target.ts";
import { readSecret } from "../arguments.ts";
import { logInAtTerminal, logOutAtTerminal } from "../login.ts";
import { badUsage, say } from "../output.ts";
import { withHub } from "../with-hub.ts";
import { reporter } from "./hub-integrations.ts";

export const login = withHub(async (hub, command, signal) => {
  const target = await targetOf(hub, command);
  await logInAtTerminal(target, command.opts(), signal);
  await indexIntegration(hub, target.name, reporter(false));
});

export const logout = withHub(async (hub, command) => {
  await logOutAtTerminal(await targetOf(hub, command));
});

export const password = withHub(async (hub) => {
  const chosen = await readSecret("The owner's new password");
  if (process.stdin.isTTY && chosen !== (await readSecret("The same again")))
    throw badUsage("The two passwords differ.");
  await ownerOf(hub).setPassword(chosen.replace(/\r?\n$/, ""));
  say("The owner's password is set, and every browser is logged out.");
});

async function targetOf(hub: Hub, command: Command): Promise<OAuthTarget> {
  const [name] = command.processedArgs as [string];
  const integration = findIntegration(hub, name);
  return integrationLogin(hub, integration, await integration.filledDefinition());
}
