// A question's buttons. Each carries all that is needed to settle it, so it still works after a restart.
import { ButtonStyle, ComponentType, type APIMessage, type APIMessageTopLevelComponent } from "discord-api-types/v10";
import type { Question, Settlement } from "../../gateway/channel.ts";
import { shorten } from "../../runtime/text.ts";

export const LABEL_LENGTH = 80;
const [PER_ROW, ROWS] = [5, 5];
const APPROVALS = new Map([
  ["once", { label: "Allow once", style: ButtonStyle.Success as const }],
  ["always", { label: "Always allow", style: ButtonStyle.Secondary as const }],
  ["deny", { label: "Deny", style: ButtonStyle.Danger as const }],
]);

export function buttonsOf({ id, kind, choices }: Question): APIMessageTopLevelComponent[] {
  const buttons = choices.slice(0, PER_ROW * ROWS).map((choice, index) => ({
    type: ComponentType.Button as const,
    custom_id: `${kind}:${index}:${id}`,
    label: shorten(choice.trim(), LABEL_LENGTH),
    style: ButtonStyle.Primary as const,
    ...(kind === "approval" && APPROVALS.get(choice)),
  }));
  const rows = Map.groupBy(buttons, (_button, index) => Math.floor(index / PER_ROW));
  return [...rows.values()].map((components) => ({ type: ComponentType.ActionRow, components }));
}

/** The edit that puts a record in place of the buttons: of who chose what, or else of the question being over. */
export function recordOf(settlement?: Settlement): object {
  const { kind, answer = "", by } = settlement ?? {};
  const chosen = (kind === "approval" && APPROVALS.get(answer)?.label) || answer.replace(/\s+/g, " ");
  const label = shorten(settlement ? `${by}: ${chosen}` : "No longer open", LABEL_LENGTH);
  const record = {
    type: ComponentType.Button,
    style: ButtonStyle.Secondary,
    custom_id: "closed",
    disabled: true,
    label,
  };
  return { components: [{ type: ComponentType.ActionRow, components: [record] }], allowed_mentions: { parse: [] } };
}

/** The labels of a question's buttons that a message still shows. */
export function labelsOn({ components = [] }: APIMessage, question: string): string[] {
  return components
    .flatMap((row) => (row.type === ComponentType.ActionRow ? row.components : []))
    .filter((item) => "custom_id" in item && parseButton(item.custom_id)?.question === question)
    .map((button) => ("label" in button && button.label) || "");
}

export function parseButton(
  customId: string,
): { kind: Question["kind"]; choice: number; question: string } | undefined {
  const [, kind, choice, question] = /^(approval|clarify):(\d+):(.+)$/.exec(customId) ?? [];
  return kind && question ? { kind: kind as Question["kind"], choice: Number(choice), question } : undefined;
}
