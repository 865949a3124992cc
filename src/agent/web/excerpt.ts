import type { Secrets } from "../../runtime/secrets.ts";
import { withoutInvisible } from "../../runtime/text.ts";

/** The part of a page's text that starts at `offset`, and how to read on. */
export function excerpt(whole: string, offset: number, length: number, secrets: Secrets): string {
  // Masked while whole: a part may end in the middle of a secret.
  const text = secrets.mask(withoutInvisible(whole));
  if (offset > 0 && offset >= text.length) return `[It ends at character ${text.length}.]`;
  const part = text.slice(offset, offset + length).replace(/[\uD800-\uDBFF]$/, "");
  const end = offset + part.length;
  return end < text.length ? `${part}\n[Cut at character ${end} of ${text.length}. Read on with offset ${end}.]` : part;
}
