// Functions that run in a page, on an element. They run in a world of their own, which the page's scripts cannot alter.
import { codeOf } from "../../runtime/errors.ts";
import { staleRef, type Element, type Frame } from "./refs.ts";
import { frameIn } from "./snapshot.ts";

/** Clicks what a mouse cannot, and answers "done". Else it answers "clear", or says what is in the way. */
export const AIM = `function () {
  const list = this.localName === "option" && this.closest("select");
  if (list) {
    this.selected = !list.multiple || !this.selected;
    for (const type of ["input", "change"]) list.dispatchEvent(new Event(type, { bubbles: true }));
    return "done";
  }
  if (this.localName === "select") return "It is a list: click one of its options.";
  this.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
  const box = [...this.getClientRects()].find(({ width, height }) => width > 1 && height > 1);
  const hit = box && this.getRootNode().elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
  if (!hit) return this.click(), "done";
  const isOwn = this.contains(hit) || hit.closest("label")?.control === this;
  if (isOwn && hit.localName !== "iframe") return "clear";
  return "It is covered by <" + hit.localName + "> " + JSON.stringify((hit.innerText ?? "").slice(0, 100)) + ".";
}`;

/** Selects what a field holds, so that typing replaces it, and answers "clear". A field with no caret is set: "done". */
export const FOCUS = `function (text) {
  const choice = this.options && [...this.options].find((each) => each.label === text || each.value === text);
  const isPicked = ["date", "time", "datetime-local", "month", "week", "color", "range"].includes(this.type);
  if (this.disabled || this.readOnly) return "It cannot be changed.";
  if (choice || isPicked) {
    this.value = choice?.value ?? text;
    for (const type of ["input", "change"]) this.dispatchEvent(new Event(type, { bubbles: true }));
    return choice || this.value === text ? "done" : "It did not take that. Write dates and times as in 2030-01-31T09:00.";
  }
  if (!this.matches(":read-write")) return this.options ? "It has no such option." : "It is not a text field.";
  this.focus();
  if (this.select) this.select();
  else getSelection().selectAllChildren(this);
  return this.getRootNode().activeElement === this && document.hasFocus() ? "clear" : "It does not take the focus.";
}`;

export const MARK = `function (ref) {
  const { x, y, width } = this.getBoundingClientRect();
  if (!width || y < 0 || y > innerHeight) return;
  const mark = Object.assign(document.createElement("talaria-mark"), { textContent: ref });
  mark.style.cssText = "position:fixed;z-index:2147483647;background:#c00;color:#fff;font:bold 11px sans-serif";
  Object.assign(mark.style, { left: x + "px", top: Math.max(0, y - 11) + "px" });
  document.documentElement.append(mark);
}`;

export const UNMARK = `document.querySelectorAll("talaria-mark").forEach((mark) => mark.remove())`;

/** Scrolls the pane under the middle of the window, or else the page, and returns how far down it is, in percent. */
export const SCROLL = `function (sign) {
  const scrolls = (each) => each.scrollHeight > each.clientHeight && /auto|scroll/.test(getComputedStyle(each).overflowY);
  let pane = document.elementFromPoint(innerWidth / 2, innerHeight / 2);
  while (pane && pane !== document.body && !scrolls(pane)) pane = pane.parentElement;
  if (!pane || pane === document.body || pane === document.documentElement) pane = document.scrollingElement;
  pane.scrollBy({ top: sign * 0.8 * pane.clientHeight, behavior: "instant" });
  const room = pane.scrollHeight - pane.clientHeight;
  return room > 0 ? Math.round((100 * pane.scrollTop) / room) : 100;
}`;

/** Throws `stale_ref` if the element has left its document, or the document its frame. */
export async function callOn({ frame, backendNodeId }: Element, script: string, value?: string): Promise<unknown> {
  const { session } = frame;
  try {
    const executionContextId = await worldOf(frame);
    // The world belongs to the document that is there now, and an element's number means something else in another.
    if ((await frameIn(session, frame.id, "")).loaderId !== frame.loaderId) throw staleRef();
    const { object } = await session.send("DOM.resolveNode", { backendNodeId, executionContextId });
    const { result } = await session.send("Runtime.callFunctionOn", {
      objectId: object.objectId,
      functionDeclaration: `function (value) { return this.isConnected ? (${script}).call(this, value) : null; }`,
      arguments: [{ value }],
      returnByValue: true,
    });
    if (result.value === null) throw staleRef();
    return result.value;
  } catch (error) {
    throw codeOf(error) === "browser_refused" || session.isClosed ? staleRef() : error;
  }
}

export async function evaluate(frame: Pick<Frame, "session" | "id">, expression: string): Promise<unknown> {
  const contextId = await worldOf(frame);
  return (await frame.session.send("Runtime.evaluate", { expression, contextId, returnByValue: true })).result.value;
}

async function worldOf({ session, id }: Pick<Frame, "session" | "id">): Promise<number> {
  return (await session.send("Page.createIsolatedWorld", { frameId: id, worldName: "talaria" })).executionContextId;
}
