// Gives each conversation tabs of its own in the one Chrome, to which it is connected only while any is in use.
import { explain, TalariaError } from "../../runtime/errors.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { timerMs, unlessAborted } from "../../runtime/time.ts";
import type { Turn } from "../turn.ts";
import { reachOf } from "../web/reach.ts";
import { ignore } from "./cdp.ts";
import { Chrome } from "./chrome.ts";
import { Visit } from "./visit.ts";

export class Browser {
  readonly #runtime: Runtime;
  readonly #visits = new Map<string, Visit>();
  #link: { address: string; chrome: Promise<Chrome> } | undefined;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  /** Connects if need be, which also closes the tabs that an earlier connection left. */
  chromeAt(address: string): Promise<Chrome> {
    if (this.#link?.address === address) return this.#link.chrome;
    this.#disconnect();
    const link = { address, chrome: Chrome.open(address, this.#runtime) };
    const forget = (): void => {
      if (this.#link === link) this.#link = undefined;
    };
    link.chrome.then(({ root }) => root.on("closed", forget), forget);
    this.#link = link;
    return link.chrome;
  }

  /** Runs one step on the conversation's tabs. If it is stopped or late they are closed, so that nothing of it goes on. */
  async use<T>(turn: Turn, work: (visit: Visit, signal: AbortSignal) => Promise<T>): Promise<T> {
    const { browser } = turn.config;
    const key = `${turn.origin.conversation}\n${turn.scope ?? ""}`;
    const general = reachOf(turn);
    const reach = { ...general, allowsPrivate: general.allowsPrivate || browser.allow_private_urls };
    const visit = this.#visits.get(key) ?? new Visit(reach);
    this.#visits.set(key, visit);
    clearTimeout(visit.idleTimer);
    visit.reach = reach;
    visit.isBusy = true;

    const signal = AbortSignal.any([turn.signal, AbortSignal.timeout(Math.ceil(timerMs(browser.command_timeout)))]);
    try {
      return await unlessAborted(signal, work(visit, signal));
    } catch (cause) {
      if (signal.aborted) await visit.closeTabs();
      turn.signal.throwIfAborted();
      const late = `The browser took more than ${browser.command_timeout} s, so the page was closed. An action may still have taken effect.`;
      const lines = [...visit.takeNotes(), signal.aborted ? late : explain(cause)];
      throw new TalariaError("browser_failed", lines.join("\n"), { cause });
    } finally {
      visit.isBusy = visit.isActing = false;
      // A page is kept for as long as a question about it may stay open.
      const waited = visit.judgedSite === undefined ? 0 : timerMs(turn.config.approvals.timeout) / 1000;
      const idleMs = timerMs(browser.inactivity_timeout && browser.inactivity_timeout + waited);
      visit.idleTimer = setTimeout(() => void this.#end(key), idleMs).unref();
    }
  }

  /** Closes the tabs that an earlier process left. */
  async tidy(address: string): Promise<void> {
    await this.chromeAt(address);
    if (this.#visits.size === 0) this.#disconnect();
  }

  async close(): Promise<void> {
    await Promise.all([...this.#visits.keys()].map((key) => this.#end(key)));
  }

  async #end(key: string): Promise<void> {
    const visit = this.#visits.get(key);
    this.#visits.delete(key);
    clearTimeout(visit?.idleTimer);
    await visit?.closeTabs();
    if (this.#visits.size === 0) this.#disconnect();
  }

  #disconnect(): void {
    this.#link?.chrome.then((chrome) => chrome.disconnect(), ignore);
    this.#link = undefined;
  }
}
