import type { Command } from "commander";
import { lazy, listening } from "./action.ts";

export function addHubServeCommands(hub: Command): void {
  const actions = (): Promise<typeof import("../actions/hub-serve.ts")> => import("../actions/hub-serve.ts");

  listening(hub.command("serve").description("serve the toolkits over HTTP, at /mcp and /mcp/toolkits/NAME"), 4788)
    .option("--apply <file>", "bring in a hub file first")
    .action(lazy(actions, "serve"));
  hub
    .command("stdio")
    .description("serve one toolkit on stdin and stdout, for a desktop client")
    .option("--toolkit <name>", "the toolkit to serve", "default")
    .action(lazy(actions, "stdio"));
}
