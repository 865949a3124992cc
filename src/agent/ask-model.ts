import type { ModelEvent, ModelReply } from "../model/types.ts";
import { codeOf, TalariaError } from "../runtime/errors.ts";
import { compactIfNeeded, shrink } from "./compaction.ts";
import { requestMessages } from "./transcript.ts";
import type { Turn } from "./turn.ts";

const MAX_REPAIRS = 6;

/** One step's request. When a provider refuses the history itself, the history is mended and sent again. */
export async function askModel(turn: Turn): Promise<ModelReply> {
  const { models, transcript, system, signal, choice } = turn;
  await compactIfNeeded(turn);
  for (let repairs = 0; ; repairs++) {
    signal.throwIfAborted();
    const { onEvent, flush } = relayDeltas(turn);
    try {
      const messages = requestMessages(transcript);
      const reply = await models.complete({ system, messages, tools: turn.toolbox.schemas(), signal, choice, onEvent });
      flush();
      return reply;
    } catch (error) {
      if (repairs === MAX_REPAIRS || !(await repair(turn, error))) throw error;
    }
  }
}

async function repair(turn: Turn, error: unknown): Promise<boolean> {
  if (codeOf(error) === "image_refused") return await turn.transcript.dropImages();
  if (codeOf(error) !== "context_overflow") return false;
  if (await shrink(turn)) return true;
  throw new TalariaError(
    "context_overflow",
    "The request does not fit the model's context, even with a short history.",
    {
      hint: "Use a model with a larger context, or fewer tools.",
      cause: error,
    },
  );
}

/** Turns a request's deltas into turn events, holding back what may be the start of a secret. */
function relayDeltas(turn: Turn): { onEvent: (event: ModelEvent) => void; flush: () => void } {
  const drafts = { text: { shown: "", held: "" }, reasoning: { shown: "", held: "" } };
  const kinds = ["reasoning", "text"] as const;

  function show(kind: (typeof kinds)[number], delta: string, held: string): void {
    drafts[kind] = { shown: drafts[kind].shown + delta, held };
    if (delta) turn.emit({ kind, text: drafts[kind].shown, delta });
  }

  return {
    onEvent(event) {
      if (event.kind !== "restart") {
        const { safe, held } = turn.runtime.secrets.maskDraft(drafts[event.kind].held + event.delta);
        return show(event.kind, safe, held);
      }
      for (const kind of kinds) {
        if (drafts[kind].shown) turn.emit({ kind, text: "", delta: "" });
        drafts[kind] = { shown: "", held: "" };
      }
    },
    flush() {
      for (const kind of kinds) show(kind, drafts[kind].held, "");
    },
  };
}
