// How much of a turn each platform shows.
import type * as z from "zod";
import { amount, choice, flag, mapOf, section, text } from "./fields.ts";

const toolProgress = choice(["off", "new", "all", "verbose"], "all");

const displayShape = {
  tool_progress: toolProgress.optional(),
  tool_preview_length: amount.optional(),
  tool_progress_grouping: choice(["accumulate", "separate"]).optional(),
  cleanup_progress: flag.optional(),
  show_reasoning: flag.optional(),
  reasoning_style: choice(["code", "blockquote", "subtext"]).optional(),
  interim_assistant_messages: flag.optional(),
  busy_input_mode: choice(["queue", "steer", "interrupt"]).optional(),
  long_running_notifications: flag.optional(),
  streaming: flag.optional(),
};

export const Display = section({
  ...displayShape,
  platforms: mapOf(section(displayShape)),
  tool_progress_overrides: mapOf(toolProgress),
});

export const Streaming = section({
  enabled: flag.optional(),
  mode: choice(["off", "auto", "draft", "edit", "partial", "block"], "auto").optional(),
  transport: choice(["off", "auto", "draft", "edit"], "auto").optional(),
  edit_interval: amount.optional(),
  buffer_threshold: amount.optional(),
  cursor: text.refine((cursor) => cursor.length <= 10, "expected at most 10 characters").optional(),
});

export type DisplaySettings = Required<z.output<z.ZodObject<typeof displayShape>>> & {
  /** Seconds between edits of a growing reply. */
  edit_interval: number;
  /** Characters that a reply must have before it is first shown. */
  buffer_threshold: number;
  cursor: string;
};

const DEFAULTS: DisplaySettings = {
  tool_progress: "all",
  tool_preview_length: 0,
  tool_progress_grouping: "accumulate",
  cleanup_progress: false,
  show_reasoning: false,
  reasoning_style: "code",
  interim_assistant_messages: true,
  busy_input_mode: "queue",
  long_running_notifications: true,
  streaming: false,
  edit_interval: 0.8,
  buffer_threshold: 24,
  cursor: " ▉",
};

const PLATFORM_DEFAULTS: Record<string, Partial<DisplaySettings>> = {
  cli: { show_reasoning: true },
  discord: { tool_preview_length: 40, reasoning_style: "subtext" },
  "discord-frflo": { tool_preview_length: 40, reasoning_style: "subtext", cleanup_progress: true },
};

/** A platform's own key wins over the general one, and that over the defaults. */
export function resolveDisplay(
  name: string,
  { platforms, tool_progress_overrides, ...general }: z.output<typeof Display>,
  { enabled, mode = "off", transport, ...pace }: z.output<typeof Streaming>,
): DisplaySettings {
  const byEdits = (enabled ?? mode !== "off") && transport !== "off";
  const oldProgress = tool_progress_overrides[name];
  return {
    ...DEFAULTS,
    ...PLATFORM_DEFAULTS[name],
    ...pace,
    ...general,
    // `display.streaming` speaks of the terminal alone.
    streaming: name === "cli" ? (general.streaming ?? true) : byEdits,
    ...(oldProgress && { tool_progress: oldProgress }),
    ...(name === "discord-frflo" && platforms.discord),
    ...platforms[name],
  };
}
