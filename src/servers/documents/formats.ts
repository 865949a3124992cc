// Which files are documents, and their text.
import { extname } from "node:path";
import { DOCX, readable, type Readable } from "../../readable/readable.ts";
import { TalariaError } from "../../runtime/errors.ts";

const MAX_CHARACTERS = 10_000_000;

const PLAIN = [".txt", ".text", ".md", ".markdown", ".mdx", ".rst", ".org", ".adoc", ".tex", ".csv", ".tsv"];
const MEDIA_TYPES = new Map([
  ...PLAIN.map((extension) => [extension, "text/plain"] as const),
  ...[".html", ".htm", ".xhtml"].map((extension) => [extension, "text/html"] as const),
  [".pdf", "application/pdf"],
  [".docx", DOCX],
]);

function mediaTypeOf(path: string): string | undefined {
  return MEDIA_TYPES.get(extname(path).toLowerCase());
}

export function isDocument(path: string): boolean {
  return mediaTypeOf(path) !== undefined;
}

/** Whether the lines of the text are those of the file. */
export function isPlain(path: string): boolean {
  return mediaTypeOf(path) === "text/plain";
}

/** Hidden files, Word's lock files, and folders that are not a person's own. */
export function isIgnored(name: string): boolean {
  return /^(\.|~\$)|^(node_modules|lost\+found|@eaDir|#recycle|\$RECYCLE\.BIN|__MACOSX)$/.test(name);
}

/** Throws `unreadable`. */
export async function textOf(path: string, bytes: Buffer, signal: AbortSignal): Promise<Readable> {
  const read = await readable(bytes, mediaTypeOf(path) ?? "", { url: "about:blank", isWhole: true, signal });
  if (!read) throw new TalariaError("unreadable", "It is not text.");
  if (read.pages && read.text.trim() === "") throw new TalariaError("unreadable", "It has no text. It may be a scan.");
  if (read.text.length > MAX_CHARACTERS) {
    throw new TalariaError("unreadable", `It has more than ${MAX_CHARACTERS.toLocaleString("en")} characters.`);
  }
  return read;
}
