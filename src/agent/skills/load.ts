// Skills as the model reads them: a short listing in the prompt, and a body only when it is asked for.
import { globSync } from "node:fs";
import { join, relative } from "node:path";
import type { Config } from "../../config/load.ts";
import { follow } from "../../runtime/json.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { shorten, withoutInvisible } from "../../runtime/text.ts";
import { findSkills, readSkillFile, requireSkill, skillNamed, type Skill } from "./catalog.ts";
import { splitSkill } from "./front-matter.ts";

const LISTING_CHARACTERS = 2000;
const MAX_FILES_NAMED = 50;
const MAX_CHAINED = 5;

/** Descriptions are shortened as skills grow in number, then left out, and at last the names are cut off too. */
export function skillListing(skills: Skill[]): string {
  for (const length of [300, 120, 60]) {
    const listing = skills.map((skill) => skillLine(skill, length)).join("\n");
    if (listing.length <= LISTING_CHARACTERS) return listing;
  }
  const names = shorten(skills.map(({ name }) => name).join(", "), LISTING_CHARACTERS);
  return `${names}\n(${skills.length} in all; search them with skills_list.)`;
}

export function skillLine({ name, description }: Skill, length: number): string {
  return `- ${name}: ${shorten(description, length)}`;
}

/** A skill's instructions, with its settings and the names of its other files. */
export function skillText(skill: Skill, config: Config): string {
  const { body } = splitSkill(readSkillFile(skill.file));
  const files = globSync("**", { cwd: skill.folder, withFileTypes: true, exclude: ["**/node_modules/**"] })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => path !== skill.file)
    .map((path) => relative(skill.folder, path));
  const settings = skill.metadata.hermes.config.map(({ key, default: fallback }) => {
    const { config: given } = config.skills;
    const value = given[key] ?? follow(given, `#/${key.replaceAll(".", "/")}`) ?? fallback;
    return `[Setting ${key}: ${JSON.stringify(value ?? null)}]`;
  });
  const lines = [
    `[Skill ${skill.name}]`,
    withoutInvisible(body).replaceAll("${HERMES_SKILL_DIR}", () => skill.folder),
    ...settings,
    files.length > 0 && `[Its files, in ${skill.folder}: ${files.sort().slice(0, MAX_FILES_NAMED).join(", ")}]`,
    `[End of skill ${skill.name}]`,
  ];
  return lines.filter(Boolean).join("\n");
}

/** The skills of a job, ready to go before its prompt. Throws `skill_unknown`. */
export function skillsText(runtime: Runtime, config: Config, names: readonly string[]): string {
  const { skills } = findSkills(runtime, config);
  return names.map((name) => skillText(requireSkill(skills, name), config)).join("\n\n");
}

/** Puts each skill in the place of its `/name` at the start of a message. */
export function withCalledSkills(runtime: Runtime, config: Config, text: string): string {
  const { skills } = findSkills(runtime, config);
  const called: string[] = [];
  let rest = text;
  while (called.length < MAX_CHAINED) {
    const [typed = "", name = ""] = /^\s*\/([^\s/]+)\s*(?<=\s|$)/.exec(rest) ?? [];
    const skill = skillNamed(skills, name);
    if (!skill) break;
    called.push(skillText(skill, config));
    rest = rest.slice(typed.length);
  }
  return called.length === 0 ? text : [...called, rest || "Follow it now."].join("\n\n");
}
