// Memory, skills and past conversations, as tools and commands. Each loads at its first use.
import { notebooks } from "../agent/memory/entries.ts";
import { integer, oneOf, schemaOf, string } from "../agent/tool-schema.ts";
import type { Tool } from "../agent/tool.ts";
import type { ChatCommand } from "./commands/command.ts";
import type { Feature, FeatureParts } from "./feature.ts";
import { keepPruning } from "./sessions/retention.ts";

const memory: Tool = {
  schema: schemaOf(
    "memory",
    "Keep short, lasting facts for later conversations: about the person (target user) or your own notes (memory). " +
      "Save preferences and corrections unasked. old_text is part of the entry to replace or remove.",
    {
      action: oneOf("add", "replace", "remove"),
      target: oneOf("memory", "user"),
    },
    { content: string, old_text: string },
  ),
  readOnly: false,
  verdict: "allow",
  run: async (args, context) => await (await import("../agent/memory/edit.ts")).editMemory(args, context),
};

const skillTools: Tool[] = [
  {
    schema: schemaOf("skills_list", "List or search your skills.", {}, { query: string, category: string }),
    readOnly: true,
    verdict: "allow",
    run: async (args, context) => (await import("../agent/skills/read.ts")).listSkills(args, context),
  },
  {
    schema: schemaOf("skill_view", "Read a skill, or one of its files.", { name: string }, { file_path: string }),
    readOnly: true,
    verdict: "allow",
    run: async (args, context) => (await import("../agent/skills/read.ts")).viewSkill(args, context),
  },
  {
    schema: schemaOf(
      "skill_manage",
      "Save a reusable procedure as a skill, or change one. content is the whole file; SKILL.md starts with YAML " +
        "front matter (name, description). patch takes old_string and new_string.",
      {
        action: oneOf("create", "edit", "patch", "delete", "write_file", "remove_file"),
        name: string,
      },
      {
        content: string,
        category: string,
        file_path: string,
        old_string: string,
        new_string: string,
      },
    ),
    readOnly: false,
    verdict: "allow",
    run: async (args, context) => await (await import("../agent/skills/manage.ts")).manageSkill(args, context),
  },
];

const commands: ChatCommand[] = [
  {
    name: "memory",
    description: "Show what is remembered, and decide on held writes",
    argument: "log, held, approve N, reject N or undo",
    run: async (invocation) => await (await import("./commands/memory.ts")).memory(invocation),
  },
  {
    name: "skill",
    aliases: ["skills"],
    description: "List the skills, or use one",
    argument: "A skill's name, and what to do with it",
    needs: "wait",
    run: async (invocation) => await (await import("./commands/memory.ts")).skill(invocation),
  },
];

export function memoryFeature(parts: FeatureParts): Feature {
  const { runtime, config, db, isService } = parts;
  const sessionSearch: Tool = {
    schema: schemaOf(
      "session_search",
      'Search past conversations (keywords, "phrase", OR) before saying that you do not recall. With session_id, ' +
        "read one around a message. With neither, list the latest.",
      {},
      { query: string, limit: integer, session_id: string, around_message_id: integer },
    ),
    readOnly: true,
    verdict: "allow",
    run: async (args, context) => await (await import("./sessions/tool.ts")).sessionSearch(db, args, context),
  };
  return {
    toolsets: {
      memory: () => (notebooks(runtime.home, config()).length > 0 ? [memory] : []),
      skills: () => skillTools,
      session_search: () => [sessionSearch],
    },
    commands,
    close: isService ? keepPruning(parts) : undefined,
  };
}
