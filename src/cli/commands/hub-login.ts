import type { Command } from "commander";
import { lazy } from "./action.ts";
import { loggingIn } from "./login.ts";

export function addHubLoginCommands(hub: Command): void {
  const actions = (): Promise<typeof import("../actions/hub-login.ts")> => import("../actions/hub-login.ts");

  loggingIn(hub.command("login <name>"))
    .description("log in to an integration that has auth: oauth")
    .action(lazy(actions, "login"));
  hub.command("logout <name>").description("revoke and forget an integration's login").action(lazy(actions, "logout"));
  hub
    .command("password")
    .description("set or reset the owner's password; without a terminal it is read from stdin")
    .action(lazy(actions, "password"));
}
