// Markdown as it reads best in a terminal.
import { styleText } from "node:util";
import type { MarkedToken, Token, Tokens } from "marked";
import stringWidth from "string-width";
import wrapAnsi from "wrap-ansi";

/** Left free for the markers of lists and quotes. */
const MARGIN = 6;

export function renderBlocks(tokens: Token[], gap = "\n\n"): string {
  return (tokens as MarkedToken[])
    .filter(({ type }) => type !== "space")
    .map(renderBlock)
    .join(gap);
}

function renderBlock(token: MarkedToken): string {
  switch (token.type) {
    case "heading":
      return styleText(["bold", "underline"], renderInline(token.tokens));
    case "code":
      // Not indented, so that it can be copied.
      return styleText("cyan", token.text);
    case "blockquote":
      return renderBlocks(token.tokens).replace(/^/gm, styleText("dim", "│ "));
    case "list":
      return token.items
        .map((item, index) => renderItem(item, token.ordered ? `${Number(token.start) + index}. ` : "• "))
        .join("\n");
    case "table":
      return renderTable(token);
    case "hr":
      return styleText("dim", "─".repeat(20));
    default:
      return wrapAnsi(renderInline([token]), Math.max(20, (process.stdout.columns || 80) - MARGIN));
  }
}

function renderItem(item: Tokens.ListItem, marker: string): string {
  const box = item.task ? (item.checked ? "☑ " : "☐ ") : "";
  const body = renderBlocks(
    item.tokens.filter(({ type }) => type !== "checkbox"),
    "\n",
  );
  return marker + box + body.replaceAll("\n", `\n${" ".repeat(marker.length)}`);
}

function renderTable({ header, rows }: Tokens.Table): string {
  const cells = [header, ...rows].map((row) => row.map((cell) => renderInline(cell.tokens)));
  const widths = header.map((_, column) => Math.max(...cells.map((row) => stringWidth(row[column] ?? ""))));
  const [names = [], ...records] = cells;
  const fits = widths.reduce((sum, width) => sum + width + 2, -2) <= process.stdout.columns;
  // Rows that wrap would break the columns.
  if (!fits && records.length > 0) return records.map((record) => renderRecord(names, record)).join("\n\n");
  const [heading = "", ...body] = cells.map((row) =>
    row
      .map((cell, column) => cell + " ".repeat((widths[column] ?? 0) - stringWidth(cell)))
      .join("  ")
      .trimEnd(),
  );
  return [styleText("bold", heading), ...body].join("\n");
}

function renderRecord(names: string[], cells: string[]): string {
  return cells.map((cell, column) => `${styleText("bold", names[column] ?? "")}: ${cell}`).join("\n");
}

function renderInline(tokens: Token[]): string {
  return (tokens as MarkedToken[]).map(renderSpan).join("");
}

function renderSpan(token: MarkedToken): string {
  switch (token.type) {
    case "strong":
      return styleText("bold", renderInline(token.tokens));
    case "em":
      return styleText("italic", renderInline(token.tokens));
    case "del":
      return styleText("strikethrough", renderInline(token.tokens));
    case "codespan":
      return styleText("cyan", token.text);
    case "link":
    case "image":
      return token.text === token.href ? token.href : `${renderInline(token.tokens)} (${token.href})`;
    case "paragraph":
    case "text":
      return token.tokens ? renderInline(token.tokens) : token.text;
    case "escape":
      return token.text;
    case "checkbox":
      return "";
    default:
      return token.raw;
  }
}
