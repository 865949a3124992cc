// Text as people really save it: with a BOM, in UTF-16 or Latin-1, with CRLF.
import { isUtf8 } from "node:buffer";
import { readSync } from "node:fs";
import { TalariaError } from "../../runtime/errors.ts";

const CHUNK_BYTES = 256 * 1024;
/** A longer line is read as its start, so that a file without line ends cannot fill the memory. */
const MAX_LINE = 1_000_000;

type Encoding = "utf-8" | "utf-16le" | "utf-16be" | "latin1";

export interface TextFile {
  /** Without the BOM, with its own line ends. */
  text: string;
  encoding: Encoding;
  hasBom: boolean;
}

/** Undefined if the bytes are not text. Encoding the result gives the same bytes. */
export function decode(bytes: Buffer): TextFile | undefined {
  const encoding = encodingOf(bytes, isUtf8(bytes));
  if (encoding === undefined) return undefined;
  if (encoding === "latin1") return { text: bytes.toString("latin1"), encoding, hasBom: false };
  const text = new TextDecoder(encoding, { ignoreBOM: true }).decode(bytes);
  return { text: text.replace(/^\uFEFF/, ""), encoding, hasBom: text.startsWith("\uFEFF") };
}

export function encode({ text, encoding, hasBom }: TextFile): Buffer {
  const whole = hasBom ? `\uFEFF${text.replace(/^\uFEFF/, "")}` : text;
  if (encoding === "utf-16be") return Buffer.from(whole, "utf-16le").swap16();
  const bytes = Buffer.from(whole, encoding);
  if (encoding === "latin1" && bytes.toString("latin1") !== whole) {
    throw new TalariaError("encoding", "The file is not UTF-8, and its encoding lacks a character of the new text.", {
      hint: "Leave that character out, or rewrite the file with write_file.",
    });
  }
  return bytes;
}

/** `text` with the line ends that most lines of `model` have. */
export function withLineEndsOf(model: string, text: string): string {
  const lines = model.split("\n").length - 1;
  if (lines === 0) return text;
  const isCrlf = (model.split("\r\n").length - 1) * 2 > lines;
  return text.replace(/\r?\n/g, isCrlf ? "\r\n" : "\n");
}

/** The lines of an open file, a batch for each chunk. Throws `not_text` if it is binary. */
export function* linesOf(descriptor: number): Generator<string[]> {
  const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  const read = (): Buffer => buffer.subarray(0, readSync(descriptor, buffer));
  let chunk = read();
  // The first chunk may end inside a character.
  const isWhole = [0, 1, 2, 3].some(
    (cut) => (cut === 0 || chunk.length === CHUNK_BYTES) && isUtf8(chunk.subarray(0, chunk.length - cut)),
  );
  const encoding = encodingOf(chunk, isWhole);
  if (encoding === undefined) throw new TalariaError("not_text", "This is a binary file, not text.");
  const decoder = new TextDecoder(encoding);
  let rest = "";
  for (; chunk.length > 0; chunk = read()) {
    // Node's name for the encoding keeps every byte; the web's means Windows-1252.
    const text = encoding === "latin1" ? chunk.toString("latin1") : decoder.decode(chunk, { stream: true });
    const lines = (rest + text).split(/\r?\n/);
    rest = (lines.pop() ?? "").slice(0, MAX_LINE);
    yield lines;
  }
  if (rest !== "") yield [rest];
}

function encodingOf(bytes: Buffer, isValidUtf8: boolean): Encoding | undefined {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return "utf-16le";
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return "utf-16be";
  if (bytes.includes(0)) return undefined;
  return isValidUtf8 ? "utf-8" : "latin1";
}
