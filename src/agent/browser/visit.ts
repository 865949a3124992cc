// What one conversation has open in the browser.
import type { Reach } from "../../http/reach.ts";
import { TalariaError } from "../../runtime/errors.ts";
import { sleep } from "../../runtime/time.ts";
import { Refs } from "./refs.ts";
import type { Tab } from "./tab.ts";

const MAX_NOTES = 8;
const STEP_MS = 50;
const QUIET_STEPS = 3;
/** Some pages never stop making requests. */
const MAX_BUSY_STEPS = 40;

export class Visit {
  /** The last is the current one. */
  tabs: Tab[] = [];
  reach: Reach;
  readonly refs = new Refs();
  /** Each person's sites that need no further question. */
  readonly allowed = new Set<string>();
  /** The site that the next action was judged for. */
  judgedSite: string | undefined;
  /** A tool is at work; and it is one that the person had to allow. */
  isBusy = false;
  isActing = false;
  idleTimer: NodeJS.Timeout | undefined;
  readonly #notes = new Set<string>();

  constructor(reach: Reach) {
    this.reach = reach;
  }

  get tab(): Tab {
    const tab = this.tabs.at(-1);
    if (tab) return tab;
    throw new TalariaError("page_closed", "No page is open.", { hint: "Open one with browser_navigate." });
  }

  /** Something that the model should hear with its next result. */
  note(text: string): void {
    if (this.#notes.size < MAX_NOTES) this.#notes.add(text);
  }

  takeNotes(): string[] {
    const notes = [...this.#notes].map((note) => `[${note}]`);
    this.#notes.clear();
    return notes;
  }

  /** Waits for what an action set off: a new document, and then a lull in its requests. */
  async settle(signal: AbortSignal): Promise<void> {
    for (let quiet = 0, busy = 0; quiet < QUIET_STEPS && busy < MAX_BUSY_STEPS;) {
      await sleep(STEP_MS, signal);
      const { tab } = this;
      await tab.ready;
      quiet = tab.isNavigating || tab.requests.size > 0 ? 0 : quiet + 1;
      busy = tab.isNavigating ? 0 : busy + 1;
    }
    this.tab.requests.clear();
  }

  async closeTabs(kept = 0): Promise<void> {
    await Promise.all(this.tabs.slice(kept).map((tab) => tab.close()));
  }
}
