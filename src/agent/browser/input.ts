// The mouse and the keyboard. Their events are a user's, which pages can tell from a script's.
import type { Protocol } from "devtools-protocol";
import { TalariaError } from "../../runtime/errors.ts";
import type { Session } from "./cdp.ts";
import type { Element } from "./refs.ts";
import { AIM, callOn, FOCUS } from "./scripts.ts";

type Key = Omit<Protocol.Input.DispatchKeyEventRequest, "type">;

const KEY_CODES = {
  Enter: 13,
  Tab: 9,
  Escape: 27,
  Space: 32,
  Backspace: 8,
  Delete: 46,
  ArrowLeft: 37,
  ArrowUp: 38,
  ArrowRight: 39,
  ArrowDown: 40,
  PageUp: 33,
  PageDown: 34,
  End: 35,
  Home: 36,
};
const KEY_TEXTS: Record<string, string> = { Enter: "\r", Space: " " };
const SHIFT = 8;

export async function click(element: Element): Promise<void> {
  if (!(await prepare(element, AIM))) return;
  const { session } = element.frame;
  const { quads } = await session.send("DOM.getContentQuads", { backendNodeId: element.backendNodeId });
  const corners = quads.map(([left = 0, top = 0, , , right = 0, bottom = 0]) => ({ left, top, right, bottom }));
  const box = corners.find(({ left, top, right, bottom }) => right - left > 1 && bottom - top > 1) ?? corners[0];
  if (!box) throw new TalariaError("not_done", `${element.label} is not visible.`);
  const point = { x: (box.left + box.right) / 2, y: (box.top + box.bottom) / 2 };
  await session.send("Input.dispatchMouseEvent", { type: "mouseMoved", ...point });
  for (const type of ["mousePressed", "mouseReleased"] as const)
    await session.send("Input.dispatchMouseEvent", { type, ...point, button: "left", clickCount: 1 });
}

/** Replaces what the field holds. */
export async function type(element: Element, text: string): Promise<void> {
  if (!(await prepare(element, FOCUS, text))) return;
  if (text) await element.frame.session.send("Input.insertText", { text });
  else await press(element.frame.session, keyNamed("Delete"));
}

export async function press(session: Session, key: Key): Promise<void> {
  await session.send("Input.dispatchKeyEvent", { ...key, type: key.text ? "keyDown" : "rawKeyDown" });
  await session.send("Input.dispatchKeyEvent", { ...key, type: "keyUp", text: undefined });
}

/** There is no Control, Alt or Meta: their shortcuts reach the owner's clipboard and the browser itself. */
export function keyNamed(given: string): Key {
  if (/^.$/u.test(given)) {
    return {
      key: given,
      text: given,
      windowsVirtualKeyCode: /[a-z\d ]/i.test(given) ? given.toUpperCase().charCodeAt(0) : 0,
    };
  }
  const [code, windowsVirtualKeyCode] =
    Object.entries(KEY_CODES).find(([name]) =>
      [name, `Shift+${name}`].some((each) => each.toLowerCase() === given.toLowerCase()),
    ) ?? [];
  if (!code || /^shift\+delete$/i.test(given)) {
    const hint = `Give one character, or one of ${Object.keys(KEY_CODES).join(", ")}, alone or after Shift+.`;
    throw new TalariaError("invalid_arguments", "That key cannot be pressed.", { hint });
  }
  const modifiers = given.includes("+") ? SHIFT : 0;
  return { key: code === "Space" ? " " : code, code, windowsVirtualKeyCode, text: KEY_TEXTS[code], modifiers };
}

/** Whether the input is still to be given. */
async function prepare(element: Element, script: string, text?: string): Promise<boolean> {
  const answer = String(await callOn(element, script, text));
  if (answer === "clear" || answer === "done") return answer === "clear";
  throw new TalariaError("not_done", `Nothing was done to ${element.label}. ${answer}`);
}
