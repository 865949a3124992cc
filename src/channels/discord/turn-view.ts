// The live display of one turn. None of it is waited for, and none of it can fail the turn.
import { Routes } from "discord-api-types/v10";
import type { Incoming, TurnView } from "../../gateway/channel.ts";
import { sleep } from "../../runtime/time.ts";
import { isRefusal } from "./api.ts";
import type { Context } from "./context.ts";
import { awaitsResponse } from "./deliver.ts";
import type { Drafts } from "./drafts.ts";
import { originalRoute } from "./interactions.ts";
import { LiveText } from "./live-text.ts";
import type { Poster } from "./poster.ts";
import { WORKING, type Reactions } from "./reactions.ts";
import { ToolProgress } from "./tool-progress.ts";

export interface Stage {
  poster: Poster;
  drafts: Drafts;
  reactions: Reactions;
}

/** Discord shows typing for ten seconds. */
const TYPING_EVERY_MS = 8000;
const VERDICTS = { answered: "✅", failed: "❌", stopped: undefined };

export function watchTurn(
  context: Context,
  { poster, drafts, reactions }: Stage,
  { address }: Incoming,
  replyId: string,
  resumed: boolean,
): TurnView {
  const text = new LiveText(context, poster, drafts, address, replyId);
  const progress = new ToolProgress(context, poster, address.chat);
  let typing = startTyping(context, address.chat);
  reactions.set(address, WORKING);

  // A turn that is suspended for the next start gets no `end`.
  function freeze(): void {
    context.closed.removeEventListener("abort", freeze);
    typing.abort();
    text.stop();
    progress.stop();
  }
  context.closed.addEventListener("abort", freeze);

  function attempt(work: Promise<void>): void {
    work.catch((error: unknown) => context.runtime.log.debug({ error }, "Part of a turn's display failed."));
  }

  async function withdrawResponse(): Promise<void> {
    const route = originalRoute(String(address.extra?.application), String(address.extra?.token));
    if (await awaitsResponse(context, address)) await context.api.request("DELETE", route);
  }

  return {
    show(event) {
      if (event.kind === "text") text.grow(event.text);
      if (event.kind === "interim") attempt(text.remark(event.text));
      if (event.kind === "tool") progress.add(event.name, event.arguments);
      if (event.kind === "waiting") typing.abort();
      if (event.kind === "waiting" && !event.waiting) typing = startTyping(context, address.chat);
    },
    async end(outcome) {
      freeze();
      if (outcome === "stopped") attempt(text.discard().then(withdrawResponse));
      attempt(progress.end(outcome === "answered" && context.settings().display.cleanup_progress));
      reactions.set(address, VERDICTS[outcome], resumed);
    },
  };
}

function startTyping({ api, settings }: Context, chat: string): AbortController {
  const typing = new AbortController();
  const route = Routes.channelTyping(chat);

  async function keepTyping(): Promise<void> {
    for (; ; await sleep(TYPING_EVERY_MS, typing.signal)) {
      await api.room("POST", route, typing.signal);
      typing.signal.throwIfAborted();
      await api.decorate("POST", route).catch((error: unknown) => isRefusal(error) && typing.abort());
    }
  }

  if (settings().typing_indicator) keepTyping().catch(() => {});
  return typing;
}
