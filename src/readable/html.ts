// A page as Markdown: its article if it has one, or else all that it shows.
import { tables } from "@joplin/turndown-plugin-gfm";
import { createDocument, type Document } from "@mixmark-io/domino";
import { isProbablyReaderable, Readability } from "@mozilla/readability";
import Turndown from "turndown";
import type { Readable } from "./readable.ts";

const UNSEEN = "script, style, template, svg, iframe, [hidden], img[src^='data:']";

// Readability loops over the live lists of elements, which in domino can only be indexed.
const liveList = Object.getPrototypeOf(createDocument("", true).getElementsByTagName("p")) as object;
Object.defineProperty(liveList, Symbol.iterator, { value: Array.prototype.values });

export function markdownOf(html: string, url: string, isWhole: boolean): Readable {
  const document = createDocument(html, true);
  const { title } = document;
  const declared = document.querySelectorAll("base[href]")[0]?.getAttribute("href");
  const base = URL.parse(declared ?? "", url)?.href ?? url;
  // Readability reads this, and domino lacks it.
  Object.defineProperty(document, "baseURI", { value: base });
  for (const element of Array.from(document.querySelectorAll(UNSEEN))) element.remove();
  resolveLinks(document, base);
  const whole = document.body?.innerHTML ?? "";
  // Readability takes the document apart, and would drop most of a page that is a list or a table.
  const article =
    !isWhole && isProbablyReaderable(document) ? new Readability(document, { keepClasses: true }).parse() : null;
  const turndown = new Turndown({ headingStyle: "atx", codeBlockStyle: "fenced", bulletListMarker: "-" });
  return { title, text: turndown.use(tables).turndown(article?.content ?? whole) };
}

function resolveLinks(document: Document, base: string): void {
  for (const attribute of ["href", "src"]) {
    for (const element of Array.from(document.querySelectorAll(`a[${attribute}], img[${attribute}]`))) {
      const target = URL.parse(element.getAttribute(attribute) ?? "", base);
      if (target && !["javascript:", "data:"].includes(target.protocol)) element.setAttribute(attribute, target.href);
      else element.removeAttribute(attribute);
    }
  }
}
