import type { Readable } from "node:stream";

const NEWLINE = 10;

/**
 * Splits a stream into lines. Each byte is scanned and copied once, however long its line. A line that passes the limit
 * is given as undefined at that moment, and the rest of it is dropped.
 */
export function readLines(stream: Readable, maxBytes: number, onLine: (line: Buffer | undefined) => void): void {
  let pieces: Buffer[] = [];
  let size = 0;

  function add(piece: Buffer): void {
    if (size > maxBytes || piece.length === 0) return;
    size += piece.length;
    if (size <= maxBytes) return void pieces.push(piece);
    pieces = [];
    onLine(undefined);
  }

  function endLine(): void {
    const line = pieces.length > 1 ? Buffer.concat(pieces) : pieces[0];
    [pieces, size] = [[], 0];
    if (line) onLine(line);
  }

  stream.on("data", (chunk: Buffer) => {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      add(chunk.subarray(start, end));
      endLine();
      start = end + 1;
    }
    add(chunk.subarray(start));
  });
  stream.on("end", endLine);
}
