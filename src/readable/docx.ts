// The text of a Word file: its body with headings as in Markdown, then its footnotes and endnotes.
import { buffer } from "node:stream/consumers";
import { SaxesParser } from "saxes";
import { fromBufferPromise } from "yauzl";

const MAX_PART_BYTES = 100 * 1024 * 1024;
const PARTS = /^word\/(document|styles|footnotes|endnotes)\d*\.xml$/;
const MARKS = new Map(Object.entries({ tab: "\t", br: "\n", cr: "\n", noBreakHyphen: "-" }));
/** A second copy of a text box, text that was moved away, and the positions of tab stops. */
const SKIPPED = new Set(["Fallback", "moveFrom", "tabs", "pPrChange"]);

export async function docxText(bytes: Uint8Array): Promise<string> {
  const notWord = (): Error => new Error("It is not a Word file, or it has a password.");
  const zip = await fromBufferPromise(Buffer.from(bytes)).catch(() => Promise.reject(notWord()));
  const parts: Record<string, string> = {};
  for await (const entry of zip.eachEntry()) {
    const name = PARTS.exec(entry.fileName)?.[1];
    if (!name || name in parts) continue;
    // The reader fails a part that holds more than it declares.
    if (entry.uncompressedSize > MAX_PART_BYTES) throw new RangeError(`${entry.fileName} is too large.`);
    parts[name] = new TextDecoder().decode(await buffer(await zip.openReadStreamPromise(entry)));
  }
  if (!parts.document) throw notWord();
  const levels = headingLevels(parts.styles);
  return [parts.document, parts.footnotes, parts.endnotes].map((xml) => (xml ? textOf(xml, levels) : "")).join("");
}

/** A style's id is in the author's language, and its name is not. */
function headingLevels(xml: string | undefined): Map<string | undefined, number> {
  const levels = new Map<string | undefined, number>();
  const parser = new SaxesParser();
  let style: string | undefined;
  parser.on("opentag", ({ name, attributes }) => {
    if (name === "w:style") style = attributes["w:styleId"];
    const level = name === "w:name" && /^heading ([1-6])$/i.exec(attributes["w:val"] ?? "")?.[1];
    if (level) levels.set(style, Number(level));
  });
  if (xml) parser.write(xml).close();
  return levels;
}

function textOf(xml: string, levels: Map<string | undefined, number>): string {
  const parser = new SaxesParser({ xmlns: true });
  let text = "";
  let [skipped, cells, isText] = [0, 0, false];
  parser.on("opentag", ({ local, prefix, attributes }) => {
    if (SKIPPED.has(local)) skipped++;
    if (skipped > 0) return;
    if (local === "tc") cells++;
    isText = local === "t";
    const level = local === "pStyle" && cells === 0 && levels.get(attributes[`${prefix}:val`]?.value);
    text += level ? `${"#".repeat(level)} ` : (MARKS.get(local) ?? "");
  });
  parser.on("text", (more) => (text += isText ? more : ""));
  parser.on("closetag", ({ local }) => {
    isText = false;
    if (SKIPPED.has(local)) skipped--;
    else if (skipped > 0) return;
    else if (local === "p") text += cells > 0 ? " " : "\n\n";
    else if (local === "tr") text += "\n";
    else if (local === "tc") [text, cells] = [`${text}| `, cells - 1];
  });
  parser.write(xml).close();
  return text;
}
