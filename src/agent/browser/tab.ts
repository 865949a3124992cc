// One tab of ours: guarded from its first request, in every frame and worker, and never stuck on a dialog.
import type { Protocol } from "devtools-protocol";
import { shorten } from "../../runtime/text.ts";
import { ignore, type Session } from "./cdp.ts";
import { cutPlainSockets, guard } from "./guard.ts";
import type { Visit } from "./visit.ts";

const OPENING_MS = 10_000;

export class Tab {
  /** Also the id of its top frame. */
  readonly id: string;
  readonly session: Session;
  readonly visit: Visit;
  readonly ready: Promise<void>;
  /** The frames that Chrome runs in other processes, by their ids. */
  readonly remoteFrames = new Map<string, Session>();
  /** A new document is on its way, and has not been parsed yet. */
  isNavigating = false;
  /** The requests of scripts and frames that have begun since the last action, and not ended. */
  readonly requests = new Set<string>();
  /** The URLs that it has just asked to open in another tab. */
  readonly openingElsewhere = new Set<string>();
  readonly #close: () => Promise<void>;

  constructor(id: string, session: Session, visit: Visit, close: () => Promise<void>) {
    this.id = id;
    this.session = session;
    this.visit = visit;
    this.#close = close;
    visit.tabs.push(this);
    session.on("closed", () => this.#leave());
    session.on("Inspector.targetCrashed", () => this.#abandon("It crashed."));
    session.on("Page.javascriptDialogOpening", (dialog) => this.#answer(dialog));
    session.on("Page.fileChooserOpened", () => visit.note("The page asked for a file, which cannot be given."));
    session.on("Page.frameStartedLoading", ({ frameId }) => (this.isNavigating ||= frameId === id));
    session.on("Page.frameStoppedLoading", ({ frameId }) => (this.isNavigating &&= frameId !== id));
    session.on("Page.domContentEventFired", () => (this.isNavigating = false));
    this.ready = this.#watch(session, "page");
  }

  async close(): Promise<void> {
    this.#leave();
    await this.#close();
  }

  /** A new target is paused, and answers some commands only once it runs: so all are sent, in order, before any is awaited. */
  async #watch(session: Session, type: string): Promise<void> {
    guard(session, this.visit, (reason) => this.#abandon(reason));
    session.on("Network.requestWillBeSent", ({ requestId }) => this.visit.isBusy && this.requests.add(requestId));
    session.on("Network.loadingFinished", ({ requestId }) => this.requests.delete(requestId));
    session.on("Network.loadingFailed", ({ requestId }) => this.requests.delete(requestId));
    session.on("Page.frameRequestedNavigation", ({ url, disposition }) => {
      if (disposition === "currentTab") return;
      const requested = url.replace(/#.*/s, "");
      this.openingElsewhere.add(requested);
      setTimeout(() => this.openingElsewhere.delete(requested), OPENING_MS).unref();
    });
    session.on("Target.attachedToTarget", ({ sessionId, targetInfo }) => {
      const child = session.child(sessionId);
      if (targetInfo.type === "iframe") this.remoteFrames.set(targetInfo.targetId, child);
      child.on("closed", () => {
        if (this.remoteFrames.get(targetInfo.targetId) === child) this.remoteFrames.delete(targetInfo.targetId);
      });
      void this.#watch(child, targetInfo.type);
    });

    const isFrame = type === "page" || type === "iframe";
    // A dedicated worker's requests are held in the session of its frame.
    const holding =
      (isFrame || type === "service_worker") && session.send("Fetch.enable", { handleAuthRequests: true });
    const rest = Promise.allSettled([
      session.send("Network.enable", { maxTotalBufferSize: 0, maxResourceBufferSize: 0, maxPostDataSize: 1 }),
      cutPlainSockets(session, this.visit.reach),
      session.send("Target.setAutoAttach", { autoAttach: true, waitForDebuggerOnStart: true, flatten: true }),
      ...(isFrame ? prepareFrame(session) : []),
      session.send("Runtime.runIfWaitingForDebugger"),
    ]);
    try {
      await holding;
    } catch {
      if (!session.isClosed) this.#abandon("Its requests could not be checked.");
    }
    await rest;
  }

  /** A page's question gets a yes only when it follows an action that the person allowed. */
  #answer({ type, message }: Protocol.Page.JavascriptDialogOpeningEvent): void {
    const accept = type === "confirm" ? this.visit.isActing : type !== "prompt";
    const fate = accept ? "accepted" : "dismissed";
    if (type !== "beforeunload") this.visit.note(`A dialog was ${fate}: ${JSON.stringify(shorten(message, 300))}`);
    this.session.send("Page.handleJavaScriptDialog", { accept }).catch(ignore);
  }

  #abandon(reason: string): void {
    this.visit.note(`The page was closed. ${reason}`);
    void this.close();
  }

  #leave(): void {
    this.visit.tabs = this.visit.tabs.filter((tab) => tab !== this);
  }
}

function prepareFrame(session: Session): Promise<unknown>[] {
  return [
    session.send("Page.enable"),
    session.send("Page.setInterceptFileChooserDialog", { enabled: true }),
    // Each of these would make requests where the guard does not see them.
    session.send("Page.addScriptToEvaluateOnNewDocument", { source: "delete self.SharedWorker", runImmediately: true }),
    session.send("Page.setPrerenderingAllowed", { isAllowed: false }),
    session.send("Network.setBypassServiceWorker", { bypass: true }),
    // The owner's window keeps the real focus.
    session.send("Emulation.setFocusEmulationEnabled", { enabled: true }),
  ];
}
