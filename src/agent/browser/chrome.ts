// One connection to Chrome, and the tabs in it that are ours: those we open, and those that they open.
import type { Protocol } from "devtools-protocol";
import type { WebSocket } from "ws";
import type { Runtime } from "../../runtime/runtime.ts";
import { shorten } from "../../runtime/text.ts";
import { unlessAborted, within } from "../../runtime/time.ts";
import { ignore, Session } from "./cdp.ts";
import { connect } from "./connect.ts";
import { forgetTab, leftoverTabs, recordTab } from "./ledger.ts";
import { Tab } from "./tab.ts";
import type { Visit } from "./visit.ts";

const MAX_TABS_PER_VISIT = 5;
const START_MS = 30_000;
const ANSWER_MS = 5000;

export class Chrome {
  readonly root: Session;
  readonly #socket: WebSocket;
  readonly #runtime: Runtime;
  readonly #tabs = new Map<string, Tab>();
  readonly #opening = new Set<string>();

  static async open(address: string, runtime: Runtime): Promise<Chrome> {
    const chrome = new Chrome(await connect(address), runtime);
    try {
      await unlessAborted(AbortSignal.timeout(START_MS), chrome.#start());
    } catch (error) {
      chrome.disconnect();
      throw error;
    }
    return chrome;
  }

  private constructor(socket: WebSocket, runtime: Runtime) {
    this.#socket = socket;
    this.#runtime = runtime;
    this.root = Session.over(socket);
    this.root.on("Target.attachedToTarget", (event) => void this.#sortOut(event).catch(ignore));
    this.root.on("Fetch.requestPaused", (event) => void this.#stopStray(event).catch(ignore));
  }

  async newTab(visit: Visit): Promise<Tab> {
    // A tab behind another is not drawn, and one in front would hide the owner's: so it has a window of its own.
    const place = { url: "about:blank", newWindow: true, background: true };
    const { targetId } = await this.root.send("Target.createTarget", place);
    recordTab(this.#runtime.home, targetId);
    this.#opening.add(targetId);
    const { sessionId } = await this.root.send("Target.attachToTarget", { targetId, flatten: true });
    this.#opening.delete(targetId);
    return await this.#adopt(targetId, this.root.child(sessionId), visit);
  }

  /** If Chrome does not answer, the connection is dropped, and the next one closes the tab. */
  async closeTab(targetId: string): Promise<void> {
    const closing = this.root.send("Target.closeTarget", { targetId }).catch(ignore);
    const hasAnswered = await within(
      ANSWER_MS,
      closing.then(() => !this.root.isClosed),
    );
    if (hasAnswered) forgetTab(this.#runtime.home, targetId);
    else this.disconnect();
  }

  disconnect(): void {
    this.#socket.terminate();
  }

  async #start(): Promise<void> {
    await Promise.all(leftoverTabs(this.#runtime.home).map((id) => this.closeTab(id)));
    // Only this holds a new window back until it is guarded. It also attaches the owner's, which we let go at once.
    const filter = [{ type: "page" }];
    await this.root.send("Target.setAutoAttach", {
      autoAttach: true,
      waitForDebuggerOnStart: true,
      flatten: true,
      filter,
    });
    await this.root.send("Fetch.enable", { patterns: [{ resourceType: "Document" }] });
  }

  async #sortOut({ sessionId, targetInfo, waitingForDebugger }: Protocol.Target.AttachedToTargetEvent): Promise<void> {
    const { targetId, openerId } = targetInfo;
    const session = this.root.child(sessionId);
    const opener = this.#tabs.get(openerId ?? "");
    if (opener) {
      recordTab(this.#runtime.home, targetId);
      if (opener.visit.tabs.length >= MAX_TABS_PER_VISIT) return await this.closeTab(targetId);
      opener.visit.note("A new tab opened, and is the current one. browser_back closes it.");
      await this.#adopt(targetId, session, opener.visit);
    } else if (waitingForDebugger || !this.#opening.has(targetId)) {
      await session.send("Runtime.runIfWaitingForDebugger");
      await this.root.send("Target.detachFromTarget", { sessionId });
    }
  }

  /**
   * A link that is clicked with Control or Shift, as a script can do, opens a tab that names no opener and that Chrome
   * does not hold back. It is known by its first request. Every other document goes on untouched.
   */
  async #stopStray({ requestId, frameId: targetId, request }: Protocol.Fetch.RequestPausedEvent): Promise<void> {
    const source = [...this.#tabs.values()].find((tab) => tab.openingElsewhere.has(request.url));
    const isSuspect = source && !this.#tabs.has(targetId);
    const target = isSuspect && (await this.root.send("Target.getTargetInfo", { targetId }).catch(ignore));
    if (!target || target.targetInfo.url !== "") return await this.root.send("Fetch.continueRequest", { requestId });
    source.visit.note(`The page may not open ${shorten(request.url, 300)} in the background. Use browser_navigate.`);
    await this.root.send("Fetch.failRequest", { requestId, errorReason: "Aborted" });
    await this.closeTab(targetId);
  }

  async #adopt(id: string, session: Session, visit: Visit): Promise<Tab> {
    const tab = new Tab(id, session, visit, () => this.closeTab(id));
    this.#tabs.set(id, tab);
    session.on("closed", () => {
      this.#tabs.delete(id);
      if (!this.root.isClosed) void this.closeTab(id);
    });
    await tab.ready;
    return tab;
  }
}
