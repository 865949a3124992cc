// Lays a delivery out as Discord messages. The same input gives the same parts, so a retry can go on from any of them.
import type { APIMessageTopLevelComponent } from "discord-api-types/v10";
import type { DisplaySettings } from "../../config/display.ts";
import type { Outgoing, OutgoingFile, Question } from "../../gateway/channel.ts";
import { shorten } from "../../runtime/text.ts";
import { buttonsOf, LABEL_LENGTH } from "./buttons.ts";
import { makeReadable } from "./readable.ts";
import { MESSAGE_LENGTH, splitMessage } from "./split-message.ts";

/** One message. */
export interface Part {
  content: string;
  file?: OutgoingFile | { name: string; text: string };
  components?: APIMessageTopLevelComponent[];
  /** It has the whole of a long text as its file. */
  isOverflow?: boolean;
  /** The only people whom it may ping. */
  pings?: string[];
}

/** The settings that shape a delivery, as they were at its first attempt. */
export interface Layout {
  reasoning?: DisplaySettings["reasoning_style"];
  /** Whom an approval pings. */
  approvers?: string[];
  /** Discord refused the file, so a long text goes as messages after all. */
  noOverflow?: boolean;
}

const MAX_TEXT_PARTS = 8;
const REASONING_LENGTH = 1200;

export function layOut({ text, reasoning, question, files = [] }: Outgoing, layout: Layout): Part[] {
  const thoughts = layout.reasoning && reasoning?.trim() ? styleReasoning(reasoning, layout.reasoning) : "";
  let parts: Part[] = splitMessage(thoughts + makeReadable(text) + longChoices(question)).map((content) => ({
    content,
  }));
  if (parts.length > MAX_TEXT_PARTS && !layout.noOverflow) {
    const content = "*That is only the beginning. The whole text is in this file.*";
    parts = [...parts.slice(0, 1), { content, file: { name: "answer.md", text }, isOverflow: true }];
  }
  if (question) parts = withQuestion(parts, question, layout.approvers ?? []);
  return [...parts, ...files.map((file) => ({ content: "", file }))];
}

function styleReasoning(reasoning: string, style: DisplaySettings["reasoning_style"]): string {
  const text = shorten(
    reasoning
      .trim()
      .replace(/`{3,}/g, "``")
      .replace(/\s*\n\s*/g, "\n"),
    REASONING_LENGTH,
  );
  if (style === "code") return `\`\`\`\n${text}\n\`\`\`\n`;
  return `${text.replace(/^/gm, style === "subtext" ? "-# " : "> ")}\n\n`;
}

/** Choices that a button would cut short are spelled out. */
function longChoices(question: Question | undefined): string {
  if (!question?.choices.some((choice) => choice.length > LABEL_LENGTH)) return "";
  return question.choices.map((choice, index) => `\n${index + 1}. ${choice}`).join("");
}

/** The buttons and the whole action share one message, so that nobody approves what they could not see. */
function withQuestion(parts: Part[], question: Question, approvers: string[]): Part[] {
  const pings = question.kind === "approval" ? approvers.slice(0, 10) : [];
  const last = parts.at(-1);
  const isShort = last !== undefined && !last.file && last.content.length < MESSAGE_LENGTH - 400;
  const heading = [...pings.map((id) => `<@${id}>`), isShort ? last.content : "Your answer?"].join(" ");
  const asking: Part = { content: heading, components: buttonsOf(question), pings };
  if (question.action !== undefined) {
    const action = showHidden(question.action);
    const inline = `${heading}\n\`\`\`\n${action}\n\`\`\``;
    const fits = inline.length <= MESSAGE_LENGTH && !action.includes("```");
    asking.content = fits ? inline : `${heading}\nThe exact action is in this file.`;
    if (!fits) asking.file = { name: "action.txt", text: action };
  }
  return [...(isShort ? parts.slice(0, -1) : parts), asking];
}

/** Spells out the characters that would hide or reorder text. */
function showHidden(text: string): string {
  const hidden = /(?![\n\t])[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;
  return text.replace(hidden, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}
