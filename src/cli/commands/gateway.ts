import type { Command } from "commander";
import { lazy, listening } from "./action.ts";

export function addGatewayCommands(program: Command): void {
  const up = (): Promise<typeof import("../actions/up.ts")> => import("../actions/up.ts");
  const chat = (): Promise<typeof import("../actions/chat.ts")> => import("../actions/chat.ts");
  const actions = (): Promise<typeof import("../actions/gateway.ts")> => import("../actions/gateway.ts");

  listening(program.command("up"), 4788)
    .description("run the gateway and the hub, in one process and on one port")
    .action(lazy(up, "up"));

  program
    .command("chat")
    .description("talk to the agent in the terminal")
    .option("-q, --query <text>", "ask one thing, and print only the answer")
    .option("-c, --continue", "go on with the last conversation")
    .option("-m, --model <name>", "a model, an alias or provider:model")
    .action(lazy(chat, "chat"));

  const gateway = program.command("gateway").description("the agent alone, with a hub elsewhere or none");
  listening(gateway.command("run", { isDefault: true }))
    .description("run the gateway")
    .action(lazy(actions, "run"));
  gateway
    .command("status")
    .description("say whether the gateway runs, and what it has left to do")
    .option("--json", "print JSON")
    .action(lazy(actions, "status"));
}
