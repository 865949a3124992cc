import { localTime } from "../../runtime/time.ts";
import type { WriteReport } from "./ledger.ts";

/** A write in full, as plain lines. Every line of its text is marked, so that none can pass for a heading. */
export function describeWrite(write: WriteReport, timeZone: string | undefined): string {
  const { id, state, file, person, conversation, untrusted, decided_by, removes, adds, movesTo } = write;
  const marked = (mark: string, text: string | undefined): string[] =>
    text?.split("\n").map((line) => `${mark} ${line}`) ?? [];
  const lines = [
    `${id}. ${file}: ${state}${decided_by ? ` by ${decided_by}` : ""}`,
    `${localTime(write.created_at, timeZone).label}, for ${person} in ${conversation}`,
    untrusted && `After reading ${untrusted}`,
    movesTo && `Moves it to ${movesTo}`,
    ...marked("-", removes),
    ...marked("+", adds),
  ];
  return lines.filter(Boolean).join("\n");
}
