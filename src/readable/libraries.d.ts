// What we use of two libraries that come without usable types. The project does not load the DOM's own.
declare module "@mixmark-io/domino" {
  export interface Element {
    innerHTML: string;
    getAttribute(name: string): string | null;
    setAttribute(name: string, value: string): void;
    removeAttribute(name: string): void;
    remove(): void;
  }
  export interface Document {
    title: string;
    body: Element | null;
    getElementsByTagName(name: string): ArrayLike<Element>;
    querySelectorAll(selector: string): ArrayLike<Element>;
  }
  export function createDocument(html: string, force: boolean): Document;
}

declare module "@joplin/turndown-plugin-gfm" {
  export const tables: import("turndown").Plugin;
}
