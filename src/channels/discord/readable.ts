// Rewrites the Markdown that Discord does not render: tables, and headings below the third level.
const DIVIDER = /^\|?( *:?-+:? *\|)*( *:?-+:? *)\|?$/;
const FENCE = /^\s*(`{3,})[^`]*$/;
/** Wider columns wrap on a phone, and are then harder to read than a list. */
const ALIGNED_WIDTH = 56;

export function makeReadable(markdown: string): string {
  const lines = markdown.split(/\r?\n/);
  const output: string[] = [];
  let fence = "";
  for (let index = 0; index < lines.length; index++) {
    const line = lines[index] as string;
    if (fence) {
      if (line.includes(fence)) fence = "";
      output.push(line);
    } else if (startsTable(line, lines[index + 1]?.trim() ?? "")) {
      const rows: string[][] = [];
      for (index += 2; lines[index]?.includes("|"); index++) rows.push(cellsOf(lines[index] as string));
      output.push(renderTable(cellsOf(line), rows));
      index--;
    } else {
      fence = FENCE.exec(line)?.[1] ?? "";
      output.push(line.replace(/^#{4,6} /, "### "));
    }
  }
  return output.join("\n");
}

function startsTable(header: string, divider: string): boolean {
  if (!header.includes("|") || !divider.includes("|") || !DIVIDER.test(divider)) return false;
  return cellsOf(header).length === cellsOf(divider).length;
}

function cellsOf(row: string): string[] {
  const inner = row.trim().replace(/^\||(?<!\\)\|$/g, "");
  return inner.split(/(?<!\\)\|/).map((cell) =>
    cell
      .trim()
      .replaceAll("\\|", "|")
      .replace(/<br ?\/?>/gi, " "),
  );
}

function renderTable(header: string[], rows: string[][]): string {
  const table = [header, ...rows];
  const widths = header.map((_, column) => table.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 1));
  const width = widths.reduce((sum, each) => sum + each + 2, -2);
  // Links and emphasis die in a code block, and only Latin, Greek and Cyrillic letters line up in one.
  const isPlain = table.every((row) => row.length <= header.length && !/[^ -ӿ€–—]|[`*<[]|~~|:\/\//.test(row.join("")));
  if (!isPlain || width > ALIGNED_WIDTH) return rows.map((row) => asItem(header, row)).join("\n") || header.join(", ");
  const aligned = [header, widths.map((each) => "-".repeat(each)), ...rows].map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
  return ["```", ...aligned, "```"].join("\n");
}

function asItem(header: string[], row: string[]): string {
  const labelled = (cell: string, column: number): string => (header[column] ? `${header[column]}: ${cell}` : cell);
  const [first = "", ...others] = row;
  const title = labelled(first === "" || first.includes("*") ? first : `**${first}**`, 0);
  const details = others.flatMap((cell, index) => (cell ? [`  - ${labelled(cell, index + 1)}`] : []));
  return [`- ${title}`, ...details].join("\n");
}
