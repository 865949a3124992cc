import type { Command } from "commander";
import { serverLogin } from "../../mcp/oauth/server-target.ts";
import type { OAuthTarget } from "../../mcp/oauth/target.ts";
import { logInAtTerminal, logOutAtTerminal } from "../login.ts";
import { findServer } from "../mcp-servers.ts";
import { startRuntime } from "../start.ts";

export async function login(command: Command): Promise<void> {
  await logInAtTerminal(targetOf(command), command.opts());
}

export async function logout(command: Command): Promise<void> {
  await logOutAtTerminal(targetOf(command));
}

function targetOf(command: Command): OAuthTarget {
  const [name] = command.processedArgs as [string];
  const runtime = startRuntime(command);
  return serverLogin(runtime, name, findServer(runtime, name));
}
