// Stops a turn that goes round in circles. All is read from the transcript, so the counts survive a restart.
import type { ToolCall } from "../model/types.ts";
import { TalariaError } from "../runtime/errors.ts";
import { canonicalJson, parseJson } from "../runtime/json.ts";
import type { StoredMessage } from "./transcript.ts";
import type { Turn } from "./turn.ts";

const WARN_AT = 3;
const STOP_AT = 6;
const WARNING = "\n\n[You have made this same call several times, with the same result. Try another way, or answer.]";
const GO_ON = "Write again to have me go on.";

export function checkLimits({ transcript, config }: Turn): void {
  const steps = transcript.ofTurn.filter((message) => message.role === "assistant");
  if (steps.length >= config.agent.max_turns) {
    throw new TalariaError("limit", `I stopped after ${steps.length} steps, the limit of agent.max_turns.`, {
      hint: GO_ON,
    });
  }
  const budget = config.agent.turn_token_budget;
  if (budget > 0 && transcript.spent >= budget) {
    throw new TalariaError("limit", `I stopped after ${transcript.spent} tokens, past agent.turn_token_budget.`, {
      hint: GO_ON,
    });
  }
  const stuck = steps.at(-1)?.toolCalls?.find((call) => sameResults(transcript.ofTurn, call).length >= STOP_AT);
  if (stuck) {
    throw new TalariaError(
      "limit",
      `I stopped: I called ${stuck.name} ${STOP_AT} times with the same arguments and result.`,
      {
        hint: "Tell me what to try instead.",
      },
    );
  }
}

/** A result's text, with a warning if this turn has had it from the same call too often. */
export function withRepeatWarning(ofTurn: readonly StoredMessage[], call: ToolCall, text: string): string {
  const earlier = sameResults(ofTurn, call);
  return earlier.length + 1 >= WARN_AT && earlier[0] === text ? text + WARNING : text;
}

/** The latest run of equal results of this call. Polling something that changes is not a repeat. */
function sameResults(messages: readonly StoredMessage[], call: ToolCall): string[] {
  const spelling = ({ arguments: text }: ToolCall): string => canonicalJson(parseJson(text) ?? text);
  const wanted = spelling(call);
  let ids: string[] = [];
  let results: string[] = [];
  for (const message of messages) {
    if (message.role === "assistant") {
      ids = (message.toolCalls ?? [])
        .filter((other) => other.name === call.name && spelling(other) === wanted)
        .map(({ id }) => id);
    } else if (message.role === "tool" && ids.includes(message.callId)) {
      const text = message.content.replace(WARNING, "");
      results = results[0] === text ? [...results, text] : [text];
    }
  }
  return results;
}
