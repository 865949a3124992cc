import type { Command } from "commander";
import { findSkills } from "../../agent/skills/catalog.ts";
import { skillsText } from "../../agent/skills/load.ts";
import { loadConfig } from "../../config/load.ts";
import { shorten } from "../../runtime/text.ts";
import { print, printJson, printTable, say } from "../output.ts";
import { startRuntime } from "../start.ts";

export function list(command: Command): void {
  const runtime = startRuntime(command);
  const { skills, problems } = findSkills(runtime, loadConfig(runtime));
  for (const problem of problems) say(problem);
  if (command.opts().json)
    return printJson(
      skills.map(({ name, category, description, folder }) => ({ name, category, description, folder })),
    );
  if (skills.length === 0)
    return say(`There are no skills. Each is a folder with a SKILL.md, in ${runtime.home}/skills.`);
  printTable(
    ["NAME", "CATEGORY", "DESCRIPTION"],
    skills.map(({ name, category, description }) => [name, category, shorten(description, 80)]),
  );
}

export function show(command: Command): void {
  const runtime = startRuntime(command);
  print(skillsText(runtime, loadConfig(runtime), command.args));
}
