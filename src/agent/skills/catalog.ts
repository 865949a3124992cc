// Finds the skills: folders with a SKILL.md, in the home's `skills` and in `skills.external_dirs`.
import { readdirSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import type { Config } from "../../config/load.ts";
import { explain, TalariaError } from "../../runtime/errors.ts";
import { expandTilde, readText } from "../../runtime/files.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { suggest } from "../../runtime/text.ts";
import { splitSkill, type FrontMatter } from "./front-matter.ts";

const MAX_DEPTH = 4;
export const MAX_FILE_BYTES = 256 * 1024;
const PLATFORM = process.platform === "darwin" ? "macos" : process.platform;

export interface Skill extends FrontMatter {
  category: string;
  folder: string;
  file: string;
}

/** What each SKILL.md said when it was last read, so that looking again costs one `stat`. */
const known = new Map<string, { stamp: string; head: FrontMatter }>();

/** The home's own comes first, and is the only one that the agent may write. */
export function skillRoots(home: string, config: Config): [string, ...string[]] {
  return [join(home, "skills"), ...config.skills.external_dirs.map((folder) => resolve(home, expandTilde(folder)))];
}

/** A name as it is typed after a slash. */
export function slugOf(name: string): string {
  return name.toLowerCase().replace(/[\s_]+/g, "-");
}

/** The usable skills, by name, and what is wrong with others. Of two with one name, the first found wins. */
export function findSkills({ home }: Pick<Runtime, "home">, config: Config): { skills: Skill[]; problems: string[] } {
  const found = new Map<string, Skill>();
  const problems: string[] = [];
  const disabled = new Set(config.skills.disabled.map(slugOf));

  function visit(root: string, folder: string, depth: number): void {
    try {
      const entries = readdirSync(folder, { withFileTypes: true });
      const file = depth > 0 && entries.find(({ name }) => name.toUpperCase() === "SKILL.MD");
      if (file) return add(readSkill(root, join(folder, file.name)));
      for (const entry of depth < MAX_DEPTH ? entries : []) {
        if (!entry.name.startsWith(".") && !entry.isFile()) visit(root, join(folder, entry.name), depth + 1);
      }
    } catch (error) {
      problems.push(`${folder} is left out. ${explain(error)}`);
    }
  }

  function add(skill: Skill): void {
    const isForHere = skill.platforms.length === 0 || skill.platforms.map(slugOf).includes(PLATFORM);
    if (!isForHere || disabled.has(skill.name)) return;
    if (found.has(skill.name)) throw new TalariaError("skill_exists", `Another skill is named ${skill.name}.`);
    found.set(skill.name, skill);
  }

  for (const root of skillRoots(home, config)) if (statSync(root, { throwIfNoEntry: false })) visit(root, root, 0);
  return { skills: [...found.values()].sort((a, b) => (a.name < b.name ? -1 : 1)), problems };
}

function readSkill(root: string, file: string): Skill {
  const { mtimeMs, size } = statSync(file);
  const stamp = `${mtimeMs} ${size}`;
  const last = known.get(file);
  const head = last?.stamp === stamp ? last.head : splitSkill(readSkillFile(file)).head;
  known.set(file, { stamp, head });
  const folder = dirname(file);
  const name = slugOf(head.name || basename(folder));
  return { ...head, name, category: relative(root, dirname(folder)), folder, file };
}

export function readSkillFile(path: string): string {
  const stats = statSync(path);
  const text = stats.isFile() && stats.size <= MAX_FILE_BYTES ? readText(path) : undefined;
  if (text !== undefined && !text.includes("\0")) return text;
  throw new TalariaError("not_text", `${basename(path)} is not a text file of at most ${MAX_FILE_BYTES / 1024} KiB.`);
}

/** By its name, its folder's, or `category/name`. */
export function skillNamed(skills: Skill[], typed: string): Skill | undefined {
  const slug = slugOf(basename(typed.trim()));
  return skills.find(({ name }) => name === slug) ?? skills.find(({ folder }) => slugOf(basename(folder)) === slug);
}

export function requireSkill(skills: Skill[], typed: string): Skill {
  const skill = skillNamed(skills, typed);
  if (skill) return skill;
  const meant = suggest(
    typed,
    skills.map(({ name }) => name),
  );
  throw new TalariaError("skill_unknown", `There is no skill named ${typed}.`, {
    hint: meant ? `Did you mean ${meant}?` : "List the skills to see their names.",
  });
}
