// The `skill_manage` tool.
import { existsSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import * as z from "zod";
import { TalariaError } from "../../runtime/errors.ts";
import type { JsonObject } from "../../runtime/json.ts";
import { withoutInvisible } from "../../runtime/text.ts";
import { parseArguments } from "../arguments.ts";
import type { Change } from "../change.ts";
import type { ToolContext, ToolResult } from "../tool.ts";
import { findSkills, MAX_FILE_BYTES, readSkillFile, requireSkill, skillNamed, skillRoots, slugOf } from "./catalog.ts";
import type { Skill } from "./catalog.ts";
import { splitSkill } from "./front-matter.ts";
import { existingFile, pathInSkill } from "./read.ts";

/** The form that agentskills.io gives a name. */
const NAME = /^(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*$/;
const MAX_DESCRIPTION = 1024;

const Arguments = z.object({
  action: z.enum(["create", "edit", "patch", "delete", "write_file", "remove_file"]),
  name: z.string(),
  category: z.string().default(""),
  content: z.string().optional(),
  file_content: z.string().optional(),
  file_path: z.string().optional(),
  old_string: z.string().optional(),
  new_string: z.string().optional(),
  replace_all: z.boolean().default(false),
});
type Arguments = z.output<typeof Arguments>;

export async function manageSkill(given: JsonObject, context: ToolContext): Promise<ToolResult> {
  const args = parseArguments(Arguments, given);
  const { runtime, config } = context.turn;
  const { skills } = findSkills(runtime, config);
  const [root] = skillRoots(runtime.home, config);
  if (args.action === "create") return await context.turn.writeWithCare(creation(root, skills, args), context);

  const skill = requireSkill(skills, args.name);
  if (!skill.folder.startsWith(root + sep))
    throw refusal(`${skill.name} is in an external folder, which is read-only.`);
  const archived = join(root, ".archive", `${basename(skill.folder)}-${runtime.now()}`);
  const change: Change =
    args.action === "delete" ? { kind: "move", path: skill.folder, to: archived } : fileChange(skill, args);
  return await context.turn.writeWithCare(change, context);
}

function creation(root: string, skills: Skill[], args: Arguments): Change {
  const { name, category } = args;
  if (!NAME.test(name) || !NAME.test(category || name))
    throw refusal("A name or a category has up to 64 lower-case letters, digits and single hyphens.");
  const folder = join(root, category, name);
  const path = join(folder, "SKILL.md");
  if (skillNamed(skills, name) || existsSync(path)) throw refusal(`There is already a skill named ${name}.`);
  // Either would hide a skill, since none is looked for inside another.
  if (skills.some((skill) => skill.folder === dirname(folder) || skill.folder.startsWith(folder + sep)))
    throw refusal("A skill and a category cannot have the same name.");
  return { kind: "file", path, after: checkedSkill(name, contentOf(args)) };
}

function fileChange(skill: Skill, args: Arguments): Change {
  const { action, file_path } = args;
  if (action.endsWith("_file") && !file_path) throw refusal("Give file_path.");
  const locate = action === "write_file" ? pathInSkill : existingFile;
  const path = file_path ? locate(skill, file_path) : skill.file;
  const isMain = path.toLowerCase() === skill.file.toLowerCase();
  const before = existsSync(path) ? readSkillFile(path) : undefined;
  if (action === "remove_file") {
    if (isMain) throw refusal("To remove SKILL.md, delete the skill.");
    return { kind: "file", path, before };
  }
  const after = action === "patch" ? patched(before ?? "", args) : contentOf(args);
  return { kind: "file", path, before, after: isMain ? checkedSkill(skill.name, after) : after };
}

function contentOf({ content, file_content }: Arguments): string {
  const text = file_content || content;
  if (text === undefined) throw refusal("Give content.");
  return checkedText(text);
}

function patched(source: string, { old_string, new_string, replace_all }: Arguments): string {
  if (!old_string || new_string === undefined) throw refusal("Give old_string and new_string.");
  const pieces = source.replaceAll("\r\n", "\n").split(old_string.replaceAll("\r\n", "\n"));
  if (pieces.length === 1) throw refusal("old_string is not in the file.");
  if (pieces.length > 2 && !replace_all)
    throw refusal(`old_string is there ${pieces.length - 1} times. Give more of it, or replace_all: true.`);
  return checkedText(pieces.join(new_string));
}

function checkedText(text: string): string {
  if (Buffer.byteLength(text) <= MAX_FILE_BYTES && !text.includes("\0")) return withoutInvisible(text);
  throw refusal(`A skill's file is text of at most ${MAX_FILE_BYTES / 1024} KiB.`);
}

function checkedSkill(name: string, source: string): string {
  const { head, body } = splitSkill(source);
  const isDescribed = head.description !== "" && head.description.length <= MAX_DESCRIPTION;
  if (slugOf(head.name) === name && isDescribed && body !== "") return source;
  throw refusal(
    `SKILL.md must have this form:\n---\nname: ${name}\ndescription: when to use it, in up to ${MAX_DESCRIPTION} characters\n---\nThe instructions.`,
  );
}

function refusal(message: string): TalariaError {
  return new TalariaError("invalid_arguments", message);
}
