// Takes a claimed run to its end. Its messages are stored before its ending is, and each leaves once under its own id,
// so after a crash any step can be taken again. Only a script is never repeated.
import type { Delivery, Incoming, Outgoing, OutgoingFile, Reception, TurnView } from "../gateway/channel.ts";
import { stableId } from "../gateway/ids.ts";
import { explain } from "../runtime/errors.ts";
import { isObject, parseJson } from "../runtime/json.ts";
import { shorten } from "../runtime/text.ts";
import { timerMs } from "../runtime/time.ts";
import type { Chat, Run } from "./job.ts";
import { messageOf } from "./message.ts";
import { failureText, heldUpNote, missText, resultText, titleOf, withoutSilence } from "./report.ts";
import { BACK_OFF_FROM, finishRun, markScriptStarted, readRun, resumeBy } from "./runs.ts";
import type { CronParts } from "./scheduler.ts";
import { runScript, scriptPath } from "./script.ts";
import { Slots } from "./slots.ts";
import { distinct, nameOf, resolveTargets, systemChats, type Place } from "./targets.ts";

const CUT_SHORT = "Talaria stopped while working on it, and came back too late to go on.";
const AUTHOR_BARRED = "The person who asked for it is no longer in allow_from. Remove the job, or make it anew.";
const SCRIPT_CUT = "Talaria stopped while its script was running. The script was not run again.";

type Outcome = { output: string; files?: OutgoingFile[] } | { error: string } | { missed: true };

export interface RunnerParts extends CronParts {
  reception: Reception;
  places: () => Promise<Place[]>;
  /** A job that was resting is due sooner now. */
  onRecovery: () => void;
  /** Storage failed, and the run is still to be made. */
  onSetback: (error: unknown) => void;
}

export class Runner {
  readonly #parts: RunnerParts;
  /** When this process began each run that has not ended. */
  readonly #begun = new Map<string, number>();
  readonly #ending = new Map<string, Promise<void>>();
  readonly #slots: Slots;
  readonly #closing = new AbortController();

  constructor(parts: RunnerParts) {
    this.#parts = parts;
    this.#slots = new Slots(() => parts.config().cron.max_parallel_jobs || Infinity);
  }

  /** Starts those that are not under way. A stale one has ended on return, so it keeps no new run from starting. */
  async takeUp(unfinished: Run[]): Promise<void> {
    const { runtime, config } = this.#parts;
    for (const run of unfinished.filter(({ id }) => !this.#begun.has(id)).reverse()) {
      if (run.kind === "miss" || runtime.now() <= resumeBy(run, config())) this.start(run);
      else await this.#end(run.id, { error: CUT_SHORT });
    }
  }

  start(run: Run): void {
    this.#begun.set(run.id, this.#parts.runtime.now());
    this.#make(run).catch((error: unknown) => {
      this.#release(run.id);
      this.#parts.onSetback(error);
    });
  }

  /** What the turn of a run has to say: a question, its answer, or why it has none. */
  async hear(delivery: Delivery): Promise<void> {
    const { to, kind, text, files } = delivery;
    if (kind === "question") return await this.#passOn(delivery);
    await this.#end(to.chat, kind === "answer" ? { output: withoutSilence(text), files } : { error: text });
  }

  /** Stops a turn that works for too long. Time spent waiting for a person does not count. */
  watch(id: string): TurnView {
    const seconds = this.#parts.config().cron.run_timeout_seconds;
    let [leftMs, since] = [timerMs(seconds), performance.now()];
    const stop = (): void => {
      this.#end(id, { error: `It was stopped after ${seconds} s (cron.run_timeout_seconds).` })
        .finally(() => this.#parts.reception.amend(id, undefined))
        .catch(this.#parts.onSetback);
    };
    let timer = setTimeout(stop, leftMs);
    return {
      show(event) {
        if (event.kind !== "waiting") return;
        clearTimeout(timer);
        if (event.waiting) leftMs -= performance.now() - since;
        else timer = setTimeout(stop, Math.max(leftMs, 1));
        since = performance.now();
      },
      end: async () => clearTimeout(timer),
    };
  }

  /** Ends the scripts. Their runs stay open, and the next start reports them. */
  close(): void {
    this.#closing.abort();
  }

  async #make(run: Run): Promise<void> {
    const { db, reception } = this.#parts;
    const { id, job } = run;
    if (run.kind === "miss") return await this.#end(id, { missed: true });
    if (job.noAgent && !job.script) return await this.#end(id, { output: job.prompt });
    // The gateway takes up its own unfinished turns.
    if (await reception.hasSeen(id)) return;
    if (job.author && reception.hasBarred(job.author)) return await this.#end(id, { error: AUTHOR_BARRED });
    if (run.scriptStarted) return await this.#end(id, { error: SCRIPT_CUT });

    await this.#slots.take(id);
    if (this.#closing.signal.aborted) return;
    this.#begun.set(id, this.#parts.runtime.now());
    if (job.script) await markScriptStarted(db, run);
    const prepared = await this.#prepare(run).catch((error: unknown) => ({ error: explain(error) }));
    if (this.#closing.signal.aborted) return;
    if ("key" in prepared) await reception.receive(prepared);
    else await this.#end(id, prepared);
  }

  /** The message for the model, or the outcome if no model is needed. */
  async #prepare(run: Run): Promise<Incoming | Outcome> {
    const { runtime, config } = this.#parts;
    const { script, noAgent } = run.job;
    if (!script) return await messageOf(this.#parts, run, undefined);
    const path = scriptPath(runtime.home, script);
    const output = await runScript(path, config().cron.script_timeout_seconds, this.#closing.signal);
    const lastLine = parseJson(output.slice(output.lastIndexOf("\n") + 1));
    if (isObject(lastLine) && lastLine.wakeAgent === false) return { output: "" };
    return noAgent ? { output: withoutSilence(output) } : await messageOf(this.#parts, run, output);
  }

  /** A question goes to the job's first chat. With none it is closed unanswered, and the owner is told. */
  async #passOn({ id, to, text, question }: Delivery): Promise<void> {
    const { db, reception, places } = this.#parts;
    const job = (await readRun(db, to.chat))?.job;
    if (!job || !question) return;
    const [chat] = job.unattended ? [] : resolveTargets(job.deliver, job.origin, await places()).chats;
    const asking: Outgoing = { kind: "question", text: `${titleOf(job)} asks: ${text}`, question };
    if (chat) return await reception.announce({ ...asking, id: stableId(id, "passed on"), to: chat });
    const why = job.unattended ? "it was made where nothing can be approved" : "it has no chat to ask in";
    reception.notify(`${titleOf(job)} was refused this, as ${why}: ${shorten(question.action ?? text, 500)}`);
    await reception.answer(question.id, "Decline", { id: job.id, name: job.name });
  }

  /** The first outcome of a run is the one that counts. */
  async #end(id: string, outcome: Outcome): Promise<void> {
    const ending = this.#ending.get(id) ?? this.#conclude(id, outcome).finally(() => this.#ending.delete(id));
    this.#ending.set(id, ending);
    await ending;
    this.#release(id);
  }

  async #conclude(id: string, outcome: Outcome): Promise<void> {
    const { db, runtime, config, reception } = this.#parts;
    const run = await readRun(db, id);
    if (run?.status !== "running") return;
    const { job } = run;
    const said = this.#outgoing(run, outcome);
    const places = await this.#parts.places();
    const isResult = "output" in outcome;
    const { chats, problems } = resolveTargets((!isResult && job.failureDeliver) || job.deliver, job.origin, places);
    const alsoOwner = "error" in outcome || (!isResult && chats.length === 0);
    const announcements = said
      ? await this.#tell(run, said, [...chats, ...(alsoOwner ? systemChats(places) : [])])
      : [];
    const deliveryError = (said && problems.join(" ")) || null;

    if (said && !isResult) runtime.log.warn(said.text);
    if (deliveryError) reception.notify(`${titleOf(job)} could not deliver everywhere. ${deliveryError}`);
    const status = isResult ? (said ? "ok" : "silent") : "error" in outcome ? "failed" : "missed";
    const texts = { output: isResult ? outcome.output : null, error: "error" in outcome ? outcome.error : run.error };
    const ending = { status, ...runtime.secrets.maskJson(texts), announcements, deliveryError } as const;
    await finishRun(db, run, ending, runtime.now(), config());
    if (isResult && job.failures >= BACK_OFF_FROM) {
      reception.notify(`${titleOf(job)} works again.`);
      this.#parts.onRecovery();
    }
  }

  #outgoing(run: Run, outcome: Outcome): Outgoing | undefined {
    if ("missed" in outcome) return { kind: "notice", text: missText(run) };
    if ("error" in outcome) return { kind: "notice", text: failureText(run, outcome.error) };
    if (outcome.output === "") return undefined;
    const begunAt = this.#begun.get(run.id) ?? this.#parts.runtime.now();
    return {
      kind: "answer",
      text: resultText(run, outcome.output, begunAt, this.#parts.config()),
      files: outcome.files,
      ifLate: heldUpNote(run, this.#parts.runtime.now()),
    };
  }

  async #tell(run: Run, outgoing: Outgoing, chats: Chat[]): Promise<string[]> {
    const letters = distinct(chats).map((to) => ({ ...outgoing, to, id: stableId(run.id, outgoing.kind, nameOf(to)) }));
    for (const letter of letters) await this.#parts.reception.announce(letter);
    return letters.map(({ id }) => id);
  }

  #release(id: string): void {
    this.#begun.delete(id);
    this.#slots.release(id);
  }
}
