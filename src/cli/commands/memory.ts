import { Option, type Command } from "commander";
import { lazy } from "./action.ts";
import { jsonOption, parseCount } from "./hub-options.ts";

export function addMemoryCommands(program: Command): void {
  addMemory(program.command("memory").description("what the agent remembers, and its writes to memory and skills"));
  addSkills(program.command("skills").description("the agent's skills"));
  addSessions(program.command("sessions").description("past conversations"));
}

function limitOption(fallback: number): Option {
  return new Option("--limit <count>", "how many to show").argParser(parseCount).default(fallback);
}

function addMemory(memory: Command): void {
  const actions = (): Promise<typeof import("../actions/memory.ts")> => import("../actions/memory.ts");
  memory
    .command("show", { isDefault: true })
    .description("print MEMORY.md and USER.md")
    .addOption(jsonOption())
    .action(lazy(actions, "show"));
  memory
    .command("log")
    .description("list the agent's writes and where each came from, the latest first")
    .addOption(limitOption(20))
    .addOption(jsonOption())
    .action(lazy(actions, "log"));
  memory
    .command("held")
    .alias("pending")
    .description("list the writes that wait for approval")
    .addOption(jsonOption())
    .action(lazy(actions, "held"));
  for (const [name, description] of [
    ["approve", "make a held write"],
    ["reject", "discard a held write"],
  ] as const) {
    memory
      .command(name)
      .description(description)
      .argument("<write>", "its number", parseCount)
      .action(lazy(actions, name));
  }
  memory
    .command("undo")
    .description("take a write back")
    .argument("[write]", "its number (default: the latest)", parseCount)
    .action(lazy(actions, "undo"));
}

function addSkills(skills: Command): void {
  const actions = (): Promise<typeof import("../actions/skills.ts")> => import("../actions/skills.ts");
  skills
    .command("list", { isDefault: true })
    .description("list the skills, and say which could not be read")
    .addOption(jsonOption())
    .action(lazy(actions, "list"));
  skills.command("show <name>").description("print a skill as the model reads it").action(lazy(actions, "show"));
}

function addSessions(sessions: Command): void {
  const actions = (): Promise<typeof import("../actions/sessions.ts")> => import("../actions/sessions.ts");
  const source = (): Option => new Option("--source <channel>", "only those of one channel, such as discord or cli");
  sessions
    .command("list", { isDefault: true })
    .description("list conversations, the latest first")
    .addOption(source())
    .addOption(limitOption(20))
    .addOption(jsonOption())
    .action(lazy(actions, "list"));
  sessions
    .command("show <id>")
    .description("print a conversation; the beginning of its id is enough")
    .addOption(jsonOption())
    .action(lazy(actions, "show"));
  sessions
    .command("search <words...>")
    .description('search all conversations, for words, "phrases" or prefix*, with OR and NOT')
    .addOption(limitOption(10))
    .addOption(jsonOption())
    .action(lazy(actions, "search"));
  sessions
    .command("export <file>")
    .description("write conversations as JSON, one to a line; - is the standard output")
    .option("--session-id <id>", "only this one")
    .addOption(source())
    .action(lazy(actions, "exportAll"));
  sessions.command("delete <id>").description("delete a conversation for good").action(lazy(actions, "remove"));
  sessions
    .command("prune")
    .description("delete the conversations that nobody has written to for long")
    .option("--older-than <days>", "(default: sessions.retention_days, which is 90)", (days) =>
      parseCount(days.replace(/d$/, "")),
    )
    .addOption(source())
    .option("--dry-run", "only count them")
    .option("-y, --yes", "delete them")
    .action(lazy(actions, "prune"));
  sessions.command("reindex").description("build the search index again").action(lazy(actions, "reindex"));
}
