// The head of a SKILL.md: agentskills.io's fields, and those that Hermes adds.
import { parseDocument } from "yaml";
import * as z from "zod";
import { text, textList } from "../../config/fields.ts";

const HEAD = /^---[ \t]*\n([^]*?)\n---[ \t]*(?:\n|$)/;

const names = textList.catch([]);
const line = text.transform((value) => value.replace(/\s+/g, " ").trim()).catch("");
const Hermes = z.object({
  tags: names,
  requires_tools: names,
  requires_toolsets: names,
  fallback_for_tools: names,
  config: z.array(z.object({ key: z.string(), default: z.unknown().optional() })).catch([]),
});
const FrontMatter = z.object({
  name: line,
  description: line,
  platforms: names,
  metadata: z.object({ hermes: Hermes }).catch(() => ({ hermes: Hermes.parse({}) })),
});

export type FrontMatter = z.output<typeof FrontMatter>;

/** A field that is absent or wrong is empty. */
export function splitSkill(source: string): { head: FrontMatter; body: string } {
  const whole = source.replaceAll("\r\n", "\n").trimStart();
  const [block = "", yaml = ""] = HEAD.exec(whole) ?? [];
  const head = FrontMatter.safeParse(fieldsOf(yaml)).data ?? FrontMatter.parse({});
  return { head, body: whole.slice(block.length).trim() };
}

/** Many published skills have an unquoted colon in their description, which is not YAML. Those are read by line. */
function fieldsOf(yaml: string): unknown {
  const document = parseDocument(yaml);
  if (document.errors.length === 0) return document.toJS();
  return Object.fromEntries([...yaml.matchAll(/^(name|description):(.*)$/gm)].map(([, key, value]) => [key, value]));
}
