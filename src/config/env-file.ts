import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { TalariaError } from "../runtime/errors.ts";
import { makePrivateFolder, readText } from "../runtime/files.ts";

/** Adds a variable to the home's `.env`. Of two lines with one name, the later counts. */
export function saveVariable(home: string, name: string, value: string): void {
  // The format has no escapes, and between double quotes `\n` stands for a line break.
  const quote = ["'", "`", '"'].find((mark) => !value.includes(mark) && !(mark === '"' && value.includes("\\n")));
  if (!quote)
    throw new TalariaError("bad_value", `A .env file cannot hold the value of ${name}: it has every kind of quote.`);
  const path = join(home, ".env");
  const gap = /[^\n]$/.test(readText(path) ?? "") ? "\n" : "";
  makePrivateFolder(home);
  appendFileSync(path, `${gap}${name}=${quote}${value}${quote}\n`, { mode: 0o600, flush: true });
}
