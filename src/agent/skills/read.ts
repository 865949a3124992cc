// The `skills_list` and `skill_view` tools.
import { existsSync, realpathSync } from "node:fs";
import { dirname, resolve, sep } from "node:path";
import * as z from "zod";
import { TalariaError } from "../../runtime/errors.ts";
import type { JsonObject } from "../../runtime/json.ts";
import { termsOf, wordsOf } from "../../search/words.ts";
import { parseArguments } from "../arguments.ts";
import type { ToolContext, ToolResult } from "../tool.ts";
import { findSkills, readSkillFile, requireSkill, type Skill } from "./catalog.ts";
import { skillLine, skillText } from "./load.ts";

const MAX_LISTED = 40;

const ListArguments = z.object({ query: z.string().default(""), category: z.string().default("") });
const ViewArguments = z.object({ name: z.string(), file_path: z.string().optional() });

export function listSkills(args: JsonObject, { turn }: ToolContext): ToolResult {
  const { query, category } = parseArguments(ListArguments, args);
  const wanted = new Set(wordsOf(query).flatMap(termsOf));
  const found = findSkills(turn.runtime, turn.config)
    .skills.filter((skill) => `${skill.category}/`.startsWith(category && `${category}/`))
    .map((skill) => ({ skill, matches: wanted.size === 0 ? 1 : wanted.intersection(termsAbout(skill)).size }))
    .filter(({ matches }) => matches > 0)
    .sort((a, b) => b.matches - a.matches);
  const lines = found.slice(0, MAX_LISTED).map(({ skill }) => skillLine(skill, 200));
  if (found.length > MAX_LISTED) lines.push(`[${found.length - MAX_LISTED} more. Narrow the query.]`);
  return { text: lines.join("\n") || "No skill was found." };
}

function termsAbout({ name, description, category, metadata }: Skill): Set<string> {
  return new Set([name, description, category, ...metadata.hermes.tags].flatMap(wordsOf).flatMap(termsOf));
}

export function viewSkill(args: JsonObject, { turn }: ToolContext): ToolResult {
  const { name, file_path } = parseArguments(ViewArguments, args);
  const skill = requireSkill(findSkills(turn.runtime, turn.config).skills, name);
  return { text: file_path ? readSkillFile(existingFile(skill, file_path)) : skillText(skill, turn.config) };
}

export function existingFile(skill: Skill, name: string): string {
  const path = pathInSkill(skill, name);
  if (existsSync(path)) return path;
  throw new TalariaError("not_found", `The skill ${skill.name} has no file ${name}.`);
}

/** The path of a file that need not exist yet. Neither `..` nor a symbolic link may lead out of the skill's folder. */
export function pathInSkill({ folder }: Skill, name: string): string {
  const path = resolve(folder, name);
  let existing = path;
  while (!existsSync(existing)) existing = dirname(existing);
  if (path.startsWith(folder + sep) && (realpathSync(existing) + sep).startsWith(realpathSync(folder) + sep))
    return path;
  throw new TalariaError("outside_skill", `${name} is outside the skill's folder.`);
}
