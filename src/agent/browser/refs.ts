// The names, such as `@e5`, by which the model points at elements.
import { TalariaError } from "../../runtime/errors.ts";
import type { Session } from "./cdp.ts";

/** One document, in a tab or a frame. */
export interface Frame {
  session: Session;
  id: string;
  /** Changes when another document takes its place. */
  loaderId: string;
  /** Its origin, such as `https://example.org`. */
  site: string;
}

export interface Element {
  frame: Frame;
  backendNodeId: number;
  /** Its role and name. */
  label: string;
}

/** An element keeps its ref from one snapshot to the next, and a ref is never given to another. */
export class Refs {
  elements = new Map<string, Element>();
  #earlier = new Map<string, string>();
  #last = 0;

  beginSnapshot(): void {
    this.#earlier = new Map([...this.elements].map(([ref, element]) => [keyOf(element), ref]));
    this.elements = new Map();
  }

  add(element: Element): string {
    const ref = this.#earlier.get(keyOf(element)) ?? `@e${++this.#last}`;
    this.elements.set(ref, element);
    return ref;
  }

  find(ref: unknown): Element {
    const element = this.elements.get(`@e${/^\W*e?(\d+)\W*$/i.exec(String(ref))?.[1]}`);
    if (!element) throw staleRef();
    return element;
  }
}

export function staleRef(): TalariaError {
  return new TalariaError("stale_ref", "That element is not on the page.", {
    hint: "Take a ref from a new browser_snapshot.",
  });
}

function keyOf({ frame, backendNodeId }: Element): string {
  return `${frame.loaderId}:${backendNodeId}`;
}
