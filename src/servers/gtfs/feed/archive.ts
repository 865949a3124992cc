// The tables of a feed's zip, unpacked as a stream.
import { posix } from "node:path";
import { crc32, createInflateRaw } from "node:zlib";
import { type Entry, fromBufferPromise, type ZipFile } from "yauzl";
import { explain, TalariaError } from "../../../runtime/errors.ts";
import { broken, Row } from "./csv.ts";

const MAX_TABLE_BYTES = 2 * 1024 ** 3;
const CHUNK_BYTES = 512 * 1024;
const STORED = 0;
const MAX_ENTRIES = 1000;
const MAX_ROWS = 2_000_000;

export interface Archive {
  /** Visits each row. A table that is absent has none. */
  read(table: string, columns: string[], visit: (row: Row) => void, maxRows?: number): Promise<void>;
}

export function tooLarge(message: string): TalariaError {
  return new TalariaError("too_large", message);
}

/** The feed is in the folder of its stop_times.txt, wherever that is in the zip. */
export async function openArchive(bytes: Buffer, required: string[]): Promise<Archive> {
  const { zip, entries } = await list(bytes).catch((error: unknown) => {
    throw error instanceof TalariaError ? error : broken(`It is not a complete zip file (${explain(error)}).`);
  });
  const folders = [...entries.keys()]
    .filter((name) => posix.basename(name) === "stop_times.txt")
    .map((name) => posix.dirname(name));
  if (folders.length > 1 && !folders.includes(".")) throw broken(`The zip holds several feeds: ${folders.join(", ")}.`);
  const folder = folders.length === 1 ? folders[0]! : ".";
  const entryOf = (table: string): Entry | undefined => entries.get(posix.join(folder, table));
  const missing = required.filter((table) => !entryOf(table));
  if (missing.length > 0) throw broken(`The zip has no ${missing.join(", ")}.`);

  return {
    async read(table, columns, visit, maxRows = MAX_ROWS) {
      const entry = entryOf(table);
      if (!entry) return;
      if (entry.uncompressedSize > MAX_TABLE_BYTES) throw tooLarge(`${table} is larger than 2 GiB when unpacked.`);
      let rows = 0;
      await new Row(table).read(unpack(bytes, zip, entry), columns, (row) => {
        if (++rows > maxRows) throw tooLarge(`${table} has more than ${maxRows} rows.`);
        visit(row);
      });
    },
  };
}

async function list(bytes: Buffer): Promise<{ zip: ZipFile; entries: Map<string, Entry> }> {
  const zip = await fromBufferPromise(bytes);
  if (zip.entryCount > MAX_ENTRIES) throw tooLarge(`The zip has more than ${MAX_ENTRIES} files.`);
  const entries = new Map<string, Entry>();
  for await (const entry of zip.eachEntry()) entries.set(entry.fileName.toLowerCase(), entry);
  return { zip, entries };
}

/** In large chunks: each is a trip to the thread pool, and on a busy machine the library's 16 KiB ones take most of a load. */
async function* unpack(bytes: Buffer, zip: ZipFile, entry: Entry): AsyncGenerator<Buffer> {
  let [size, checksum] = [0, 0];
  try {
    const { fileDataStart } = await zip.readLocalFileHeaderPromise(entry, { minimal: true });
    const packed = bytes.subarray(fileDataStart, fileDataStart + entry.compressedSize);
    const chunks =
      entry.compressionMethod === STORED ? [packed] : createInflateRaw({ chunkSize: CHUNK_BYTES }).end(packed);
    for await (const chunk of chunks as Buffer[] | AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > entry.uncompressedSize) throw new Error("it is larger than the zip says");
      checksum = crc32(chunk, checksum);
      yield chunk;
    }
  } catch (error) {
    throw broken(`${entry.fileName} cannot be unpacked (${explain(error)}).`);
  }
  if (checksum !== entry.crc32) throw broken(`${entry.fileName} is damaged: its checksum is wrong.`);
}
