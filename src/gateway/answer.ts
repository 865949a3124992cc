// From a claimed message to its stored reply.
import { readBriefing, systemPrompt } from "../agent/prompt.ts";
import type { StoredMessage } from "../agent/transcript.ts";
import { runTurn, type Talk, type Turn, type TurnEvent } from "../agent/turn.ts";
import type { ModelReply } from "../model/types.ts";
import { explain, TalariaError } from "../runtime/errors.ts";
import { timerMs } from "../runtime/time.ts";
import { unheard } from "./announcements.ts";
import type { Incoming, Outgoing, TurnView } from "./channel.ts";
import { choiceOf, conversationOf } from "./conversations.ts";
import { stableId } from "./ids.ts";
import type { Claimed } from "./inbox.ts";
import { STOPPED, SUSPENDED, type Running } from "./lanes.ts";
import { personBehind } from "./person.ts";
import { withFiles } from "./reply-files.ts";
import type { Services } from "./services.ts";
import { StoredTranscript } from "./stored-transcript.ts";
import { checkDailyBudget } from "./usage.ts";
import { userMessage, withoutStamp } from "./user-message.ts";

/** A message that takes the process down must not do so for ever. */
const MAX_RESTARTS = 10;

type StoredTalk = Talk & { transcript: StoredTranscript };

export function replyIdOf(message: Incoming): string {
  return stableId(message.key, "reply");
}

export async function answer(services: Services, running: Running): Promise<void> {
  const { inbox, outbox, channels, questions } = services;
  const { job, signal } = running;
  const { message } = job;
  const to = { id: replyIdOf(message), to: message.address };
  const view = channels.get(message.address.channel)?.watch?.(message, to.id, job.resumed);
  const reminder = remindWhileWorking(services, running);

  let turn: Turn & StoredTalk;
  let reply: ModelReply;
  try {
    if (job.resumed) await checkResumable(services, message);
    turn = await beginTurn(services, running, view);
    reply = await runTurn(turn);
  } catch (error) {
    if (signal.reason === SUSPENDED) return;
    if (job.resumed) await questions.closeAll(message.conversation);
    await view?.end(signal.aborted ? "stopped" : "failed");
    if (signal.aborted) return await inbox.finish(message.key, "stopped");
    return await outbox.post({ ...to, ...failure(services, message, error) }, (trx) =>
      inbox.finish(message.key, "failed", trx),
    );
  } finally {
    clearInterval(reminder);
  }

  if (job.resumed) await questions.closeAll(message.conversation);
  const answered = await outgoing(turn, reply);
  await view?.end("answered");
  await outbox.post({ ...to, ...answered }, async (trx) => {
    await turn.transcript.write(trx, [reply.message], reply);
    await inbox.finish(message.key, "answered", trx);
  });
}

/** Counts one more attempt at a message, and throws if there should be none. */
export async function checkResumable({ inbox, runtime }: Services, message: Incoming): Promise<void> {
  if ((await inbox.countRestart(message.key)) > MAX_RESTARTS) {
    throw new TalariaError("limit", `I gave up on this message: it was cut short ${MAX_RESTARTS} times.`, {
      hint: "The log has the causes.",
    });
  }
  if (runtime.now() > (message.resumeBy ?? Infinity)) {
    throw new TalariaError("limit", "Talaria stopped while working on it, and came back too late to go on.");
  }
}

/** Opens the conversation that a message belongs to. */
export async function openTalk(services: Services, claimed: Claimed, signal: AbortSignal): Promise<StoredTalk> {
  const { runtime, models, db, notices } = services;
  const conversation = await conversationOf(db, claimed.message, runtime.now());
  const transcript = await StoredTranscript.open(services, conversation, claimed);
  const choice = choiceOf(conversation, claimed.message);
  return { runtime, config: services.config(), models, choice, transcript, signal, notify: notices.notify };
}

async function beginTurn(services: Services, running: Running, view: TurnView | undefined): Promise<Turn & StoredTalk> {
  const { job, signal } = running;
  const { message } = job;
  const talk = await openTalk(services, job, signal);
  const toolbox = services.toolboxFor(message.address.channel, message.limits);
  await toolbox.ready?.();
  const briefing = await talk.transcript.briefing(() => readBriefing(talk, message.address.channel, toolbox));
  if (talk.transcript.ofTurn.length === 0) {
    const context = [await unheard(services.db, job), message.context].filter(Boolean).join("\n\n");
    await talk.transcript.append([await heard(talk, { ...job, message: { ...message, context } }, toolbox.note?.())]);
  }

  function emit(event: TurnEvent): void {
    if (event.kind === "waiting") running.setWaiting(event.waiting);
    view?.show(event);
  }

  return {
    ...talk,
    origin: message,
    system: systemPrompt(briefing, talk.config, message.prompt),
    toolbox,
    person: personBehind(services, message, signal, emit),
    emit,
    checkBudget: () => checkDailyBudget(services),
    writeWithCare: async (change, context) =>
      await (await import("./writes/care.ts")).writeWithCare(services.db, change, context),
    beforeStep: () => running.takeSteering((next) => merge(services, talk, message.key, next)),
  };
}

/** A message enters the history even if its turn is stopped meanwhile, or `/undo` and `/retry` would take the one before. */
async function heard(talk: Talk, claimed: Claimed, note?: string): Promise<StoredMessage> {
  try {
    return await userMessage(talk, claimed, note);
  } catch (error) {
    if (talk.signal.reason !== STOPPED) throw error;
    const attachments = claimed.message.attachments?.map((each) => ({ ...each, skipped: "the turn was stopped." }));
    return await userMessage(talk, { ...claimed, message: { ...claimed.message, attachments } }, note);
  }
}

/** A message that steers joins the running turn, whose answer is its answer too. `/retry` repeats them as one. */
async function merge(services: Services, talk: StoredTalk, turn: string, claimed: Claimed): Promise<void> {
  const { db, inbox, channels } = services;
  const { message } = claimed;
  const said = await heard(talk, claimed);
  const first = (await inbox.find(turn)) as Incoming;
  const together = {
    ...first,
    text: `${first.text}\n\n${message.text}`,
    attachments: [...(first.attachments ?? []), ...(message.attachments ?? [])],
    untrusted: first.untrusted || message.untrusted,
  };
  await db.transaction().execute(async (trx) => {
    await talk.transcript.write(trx, [said]);
    await inbox.rewrite(together, trx);
    await inbox.finish(message.key, "merged", trx);
  });
  await channels.get(message.address.channel)?.watch?.(message, replyIdOf(message), false).end("answered");
}

async function outgoing(turn: Turn & StoredTalk, { message, usage, truncated }: ModelReply): Promise<Outgoing> {
  const { transcript } = turn;
  const { text, files } = await withFiles(turn, withoutStamp(message.content));
  const remarks = [
    truncated && "The model reached its output limit, so this answer is cut short.",
    transcript.imagesDropped && "The model's provider refused an image, so I went on without the images.",
  ];
  const { input, cached, output } = transcript.usage;
  return {
    kind: "answer",
    text: [text, ...remarks.filter(Boolean).map((remark) => `*${remark}*`)].join("\n\n"),
    files,
    reasoning: message.reasoning,
    usage: { input: input + usage.input, cached: cached + usage.cached, output: output + usage.output },
  };
}

/** The person always hears that there is no answer. Where there is a system chat, the technical cause goes there. */
function failure({ channels, notices, runtime }: Services, message: Incoming, error: unknown): Outgoing {
  if (!(error instanceof TalariaError))
    runtime.log.error({ stack: (error as Error).stack }, "A turn met a fault of Talaria's.");
  const cause = explain(error);
  const isLimit = error instanceof TalariaError && error.code === "limit";
  if (isLimit || !channels.get(message.address.channel)?.systemChat) {
    runtime.log.info({ message: message.key, error }, "A turn ended without an answer.");
    return { kind: "failure", text: cause };
  }
  notices.notify(`A message in ${message.address.chat} got no answer. ${cause}`);
  return {
    kind: "failure",
    text: "I could not answer that. The cause is in the system channel; `/retry` tries again.",
  };
}

function remindWhileWorking({ config, channels, notices }: Services, running: Running): NodeJS.Timeout | undefined {
  const { address } = running.job.message;
  const seconds = config().agent.gateway_notify_interval;
  const isWanted = seconds > 0 && config().channels.display(address.channel).long_running_notifications;
  if (!isWanted || !channels.get(address.channel)?.systemChat) return undefined;
  let elapsed = 0;
  return setInterval(() => {
    if (running.isWaiting()) return;
    notices.notify(`Still working on a message in ${address.chat}, after ${(elapsed += seconds)} s.`);
  }, timerMs(seconds));
}
