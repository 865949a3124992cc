// What we use of a library that comes without usable types. The project does not load the DOM's own.
declare module "@mixmark-io/domino" {
  export interface Element {
    innerHTML: string;
    outerHTML: string;
    textContent: string;
    getAttribute(name: string): string | null;
    setAttribute(name: string, value: string): void;
    removeAttribute(name: string): void;
    closest(selector: string): Element | null;
    querySelector(selector: string): Element | undefined;
    querySelectorAll(selector: string): ArrayLike<Element>;
    children: ArrayLike<Element>;
    remove(): void;
  }
  export interface Document extends Element {
    title: string;
    body: Element | null;
  }
  export function createDocument(html: string, force: boolean): Document;
}
