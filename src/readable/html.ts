// A page as Markdown: its article if it has one, or else all that it shows.
import { createDocument, type Document, type Element } from "@mixmark-io/domino";
import { isProbablyReaderable, Readability } from "@mozilla/readability";
import { DOMParser } from "linkedom/worker";
import Turndown from "turndown";
import type { Readable } from "./readable.ts";

const UNSEEN = "script, style, template, svg, iframe, [hidden], img[src^='data:']";
/** A table that holds any of these lays a page out. */
const BLOCKS = "table, h1, h2, h3, pre";
/** An article with less of the page's text than this may be only one of its sections. */
const MIN_SHARE = 0.25;

export function markdownOf(html: string, url: string, isWhole: boolean): Readable {
  const document = createDocument(html, true);
  for (const element of Array.from(document.querySelectorAll(UNSEEN))) element.remove();
  resolveLinks(document, url);
  const article = isWhole ? undefined : articleOf(document);
  const turndown = new Turndown({ headingStyle: "atx", codeBlockStyle: "fenced", bulletListMarker: "-" });
  return { title: document.title, text: turndown.use(tables).turndown(article ?? document.body?.innerHTML ?? "") };
}

/** Domino parses as a browser does, but Readability loses text on it. Linkedom needs the HTML that domino has mended. */
function articleOf(document: Document): string | undefined {
  if (!isProbablyReaderable(document)) return undefined;
  const copy = new DOMParser().parseFromString(document.outerHTML, "text/html");
  const article = new Readability(copy, { keepClasses: true }).parse();
  const letters = (text: string | null | undefined): number => text?.replace(/\s+/g, "").length ?? 0;
  const isEnough = letters(article?.textContent) >= MIN_SHARE * letters(document.body?.textContent);
  return isEnough ? (article?.content ?? undefined) : undefined;
}

function resolveLinks(document: Document, url: string): void {
  const base = URL.parse(document.querySelector("base[href]")?.getAttribute("href") ?? "", url)?.href ?? url;
  for (const attribute of ["href", "src"]) {
    for (const element of Array.from(document.querySelectorAll(`a[${attribute}], img[${attribute}]`))) {
      const target = URL.parse(element.getAttribute(attribute) ?? "", base);
      if (target && !["javascript:", "data:"].includes(target.protocol)) element.setAttribute(attribute, target.href);
      else element.removeAttribute(attribute);
    }
  }
}

/** Turndown's plugins for tables leave as HTML any that holds code or a list. */
function tables(turndown: Turndown): void {
  const layouts = new Map<Element | null, boolean>();
  const headed = new Set<Element | null>();
  function isLayout(node: Element): boolean {
    const table = node.closest("table");
    if (!layouts.has(table)) layouts.set(table, !table || Boolean(table.querySelector(BLOCKS)));
    return layouts.get(table) ?? true;
  }

  turndown.addRule("row", {
    filter: "tr",
    replacement(content, node) {
      const row = node as Element;
      if (isLayout(row)) return `\n\n${content}\n\n`;
      const isFirst = !headed.has(row.closest("table"));
      headed.add(row.closest("table"));
      return `\n|${content}${isFirst ? `\n|${" --- |".repeat(row.children.length)}` : ""}`;
    },
  });
  turndown.addRule("rows", { filter: ["thead", "tbody", "tfoot"], replacement: (content) => content });
  turndown.addRule("cell", {
    filter: ["td", "th"],
    replacement: (content, node) => (isLayout(node as Element) ? `\n\n${content}\n\n` : cell(content)),
  });
}

function cell(content: string): string {
  return ` ${content.replace(/\s+/g, " ").trim().replaceAll("|", "\\|")} |`;
}
