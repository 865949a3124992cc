// Results go to stdout and all else to stderr. Exit 0 is success, 1 failure and 2 bad usage.
import { codeOf, explain, TalariaError } from "../runtime/errors.ts";
import { Secrets } from "../runtime/secrets.ts";
import { printable } from "../runtime/text.ts";

/** The secrets of this process. Nothing printed here shows one. */
export const secrets = new Secrets();

// A reader such as `head` may leave before the end.
process.stdout.on("error", (error) => (codeOf(error) === "EPIPE" ? process.exit() : reportFailure(error)));
// A log on a full disk, or with no reader, must not end a service.
process.stderr.on("error", () => {});

export function print(text: string): void {
  process.stdout.write(`${printable(secrets.mask(text))}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2));
}

/** Aligned columns under a heading row. */
export function printTable(heading: string[], rows: string[][]): void {
  const lines = [heading, ...rows].map((row) => row.map((cell) => secrets.mask(cell).replace(/\s+/g, " ")));
  const widths = heading.map((_, column) => lines.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0));
  print(
    lines
      .map((row) =>
        row
          .map((cell, column) => cell.padEnd(widths[column] ?? 0))
          .join("  ")
          .trimEnd(),
      )
      .join("\n"),
  );
}

/** A moment in a zone, by default this machine's, as `2027-01-31 18:05:00`. */
export function shownTime(at: number, timeZone?: string): string {
  return new Date(at).toLocaleString("sv-SE", { timeZone });
}

/** Progress, warnings and confirmations. */
export function say(text: string): void {
  process.stderr.write(`${printable(secrets.mask(text))}\n`);
}

export function sayProgress({
  progress,
  total,
  message,
}: {
  progress: number;
  total?: number;
  message?: string;
}): void {
  say(`${progress}${total ? `/${total}` : ""} ${message ?? ""}`.trim());
}

/** For work that counts its every step. It says so once in 10,000. */
export function occasionalProgress(): typeof sayProgress {
  let last = 0;
  return (done) => {
    const stretch = Math.floor(done.progress / 10_000);
    if (stretch > last) sayProgress(done);
    last = stretch;
  };
}

export function badUsage(message: string, hint?: string): TalariaError {
  return new TalariaError("bad_usage", message, { hint });
}

export function reportFailure(error: unknown): void {
  const isBug = error instanceof Error && codeOf(error) === undefined;
  say(`Error: ${isBug ? error.stack : explain(error)}`);
  process.exitCode = codeOf(error) === "bad_usage" ? 2 : 1;
}
