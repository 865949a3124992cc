import * as z from "zod";
import type { Env } from "../runtime/runtime.ts";
import { isZone } from "../runtime/zones.ts";
import { amount, choice, flag, fromVariables, mapOf, section, text, textList } from "./fields.ts";

const NO_CAP = new Set(["0", "-1", "none", "null", "unlimited", "inf"]);

const stepCap = text.transform((value, context) => {
  if (NO_CAP.has(value.toLowerCase())) return Infinity;
  if (!/^\d+$/.test(value)) context.addIssue("expected a whole number, or unlimited");
  return Number(value);
});

export const timeZone = text.refine(isZone, "expected an IANA time zone, such as Europe/Paris");

/** As in Hermes, the variable wins over the `timezone` key. */
export function zoneOfEnvironment(env: Env): string | undefined {
  return fromVariables(section({ zone: timeZone.optional() }), env, { zone: "HERMES_TIMEZONE" }).zone;
}

export const agentKeys = {
  agent: section({
    max_turns: stepCap.default(90),
    turn_token_budget: amount.default(2_000_000),
    daily_token_budget: amount.default(0),
    clarify_timeout: amount.default(3600),
    gateway_notify_interval: amount.default(180),
    system_prompt: text.optional(),
    disabled_toolsets: textList.default([]),
    // Read by `models.ts`.
    api_max_retries: amount.default(3),
    reasoning_effort: text.optional(),
    image_input_mode: choice(["auto", "native", "text"]).default("auto"),
  }),
  compression: section({
    enabled: flag.default(true),
    threshold: amount.refine((share) => share > 0 && share <= 1, "expected a share between 0 and 1").default(0.75),
    threshold_tokens: amount.optional(),
    target_ratio: amount.default(0.2),
    protect_last_n: amount.default(20),
  }),
  approvals: section({
    timeout: amount.default(300),
    mode: choice(["manual", "smart", "off"], "manual").default("manual"),
    deny: z.union([text.transform((pattern) => [pattern]), textList]).default([]),
  }),
  toolsets: textList.optional(),
  platform_toolsets: mapOf(textList),
  timezone: timeZone.optional(),
  hub: section({ toolkit: text.default("default") }),
};
