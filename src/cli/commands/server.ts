import type { Command } from "commander";
import { variableOf } from "../../config/variables.ts";
import { flagOf, SERVERS } from "../../servers/registry.ts";
import { lazy, parsePort, reachable } from "./action.ts";

export function addServerCommands(program: Command): void {
  const actions = (): Promise<typeof import("../actions/server.ts")> => import("../actions/server.ts");
  const group = program.command("server").description("run one of Talaria's own MCP servers, on stdio or over HTTP");

  for (const [name, { about, settings }] of Object.entries(SERVERS)) {
    const command = group.command(name).description(about);
    for (const [key, setting] of Object.entries(settings)) {
      const fallback = setting.default === undefined ? "" : ` (default: ${setting.default})`;
      command.option(`${flagOf(key)} <value>`, `${setting.about}${fallback} [${variableOf(name, key)}]`);
    }
    command.option("--http <port>", "serve at /mcp on this port, behind the token in TALARIA_SERVER_TOKEN", parsePort);
    reachable(command).action(lazy(actions, "serve"));
  }
}
