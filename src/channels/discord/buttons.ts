// A question's buttons. Each carries all that is needed to settle it, so it still works after a restart.
import { ButtonStyle, ComponentType, type APIMessageTopLevelComponent } from "discord-api-types/v10";
import type { Question } from "../../gateway/channel.ts";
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

export function parseButton(customId: string): { kind: string; choice: number; question: string } | undefined {
  const [, kind, choice, question] = /^(approval|clarify):(\d+):(.+)$/.exec(customId) ?? [];
  return kind && question ? { kind, choice: Number(choice), question } : undefined;
}
