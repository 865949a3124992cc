// Reads the CSV of GTFS. A feed has millions of fields and few distinct ones, so this reader cuts out only the fields
// that are asked for and decodes each value once, which general parsers cannot do.
import { isUtf8 } from "node:buffer";
import { TalariaError } from "../../../runtime/errors.ts";
import { shorten } from "../../../runtime/text.ts";

const MAX_ROW_BYTES = 64 * 1024;
const MAX_REMEMBERED = 200_000;
const [LF, CR, SPACE, QUOTE, COMMA] = [10, 13, 32, 34, 44];

export function broken(message: string): TalariaError {
  return new TalariaError("bad_feed", message);
}

/** A cursor on the rows of one file. */
export class Row {
  readonly #file: string;
  readonly #columns = new Map<string, number>();
  readonly #decoded = new Map<string, string>();
  /** One character for each byte. */
  #bytes = "";
  #position = 0;
  /** Where each field of the row starts, and then where a next one would. */
  readonly #starts: number[] = [];
  #fields = 0;
  #number = 0;

  constructor(file: string) {
    this.#file = file;
  }

  /** Calls `visit` at each row after the header. */
  async read(chunks: AsyncIterable<Buffer>, required: string[], visit: (row: Row) => void): Promise<void> {
    const take = (more: Buffer): void => {
      const rest = Buffer.from(this.#bytes.slice(this.#position), "latin1");
      this.#bytes = Buffer.concat([rest, more]).toString("latin1");
      this.#position = this.#number === 0 && this.#bytes.startsWith("\xEF\xBB\xBF") ? 3 : 0;
      while (this.#next()) {
        if (this.#columns.size > 0) visit(this);
        else this.#readHeader(required);
      }
      if (this.#bytes.length - this.#position > MAX_ROW_BYTES) throw this.#unfinished("is longer than 64 KiB");
    };
    for await (const chunk of chunks) take(chunk);
    take(Buffer.from("\n"));
    if (this.#position < this.#bytes.length) throw this.#unfinished("opens a quote that is never closed");
  }

  /** Empty when the row or the file lacks the column. */
  text(column: string): string {
    const field = this.#columns.get(column);
    return field === undefined || field >= this.#fields ? "" : this.#field(field);
  }

  /** Undefined when it is empty. */
  number(column: string, min: number, max: number): number | undefined {
    const text = this.text(column);
    if (text === "") return undefined;
    const value = Number(text);
    if (value >= min && value <= max) return value;
    throw this.invalid(column, `a number from ${min} to ${max}`);
  }

  invalid(column: string, expected: string): TalariaError {
    const value = shorten(this.text(column), 40);
    return broken(`${this.#file}, row ${this.#number}: ${column} is "${value}", and must be ${expected}.`);
  }

  #unfinished(fault: string): TalariaError {
    return broken(`${this.#file}, row ${this.#number + 1} ${fault}.`);
  }

  #readHeader(required: string[]): void {
    for (let field = 0; field < this.#fields; field++) this.#columns.set(this.#field(field).toLowerCase(), field);
    const missing = required.find((column) => !this.#columns.has(column));
    if (missing) throw broken(`${this.#file} has no column ${missing}. It must be comma-separated UTF-8.`);
  }

  /** Moves to the next row that holds anything. False if the bytes at hand end before it does. */
  #next(): boolean {
    const bytes = this.#bytes;
    const starts = this.#starts;
    let fields = 0;
    let isQuoted = false;
    let opensQuote = true;
    starts[0] = this.#position;
    for (let at = this.#position; at < bytes.length; at++) {
      const byte = bytes.charCodeAt(at);
      if (isQuoted) {
        isQuoted = byte !== QUOTE;
      } else if (byte > COMMA) {
        opensQuote = false;
      } else if (byte === COMMA) {
        starts[++fields] = at + 1;
        opensQuote = true;
      } else if (byte === LF || byte === CR) {
        starts[++fields] = this.#position = at + 1;
        if (at - starts[0]! >= fields && (fields > 1 || bytes.slice(starts[0], at).trim())) {
          this.#fields = fields;
          this.#number++;
          return true;
        }
        [starts[0], fields, opensQuote] = [at + 1, 0, true];
      } else if (byte === QUOTE) {
        // A quote counts at the start of a field, or straight after a closing one. Elsewhere it is plain text.
        isQuoted = opensQuote;
      } else if (byte !== SPACE) {
        opensQuote = false;
      }
    }
    return false;
  }

  #field(field: number): string {
    const raw = this.#bytes.slice(this.#starts[field], this.#starts[field + 1]! - 1);
    return raw === "" ? raw : (this.#decoded.get(raw) ?? this.#decode(raw));
  }

  /** Both the key and the value are copies: a slice would keep its whole chunk in memory. */
  #decode(raw: string): string {
    const bytes = Buffer.from(raw, "latin1");
    const written = (isUtf8(bytes) ? bytes.toString() : new TextDecoder("windows-1252").decode(bytes)).trim();
    const isQuoted = written.startsWith('"') && written.endsWith('"');
    const text = isQuoted ? written.slice(1, -1).replaceAll('""', '"').trim() : written;
    if (this.#decoded.size >= MAX_REMEMBERED) this.#decoded.clear();
    this.#decoded.set(text === raw ? text : bytes.toString("latin1"), text);
    return text;
  }
}
