import Turndown from "turndown";
import { shorten } from "../../runtime/text.ts";

/** The most HTML that is converted, and the most tags: the converter recurses into each. */
const MAX_LENGTH = 50_000;
const MAX_TAGS = 1000;

const turndown = new Turndown({ headingStyle: "atx", bulletListMarker: "-" }).remove(["script", "style"]);
turndown.escape = (text) => text;
turndown.addRule("images", { filter: "img", replacement: () => "" });

/** Moodle's names and messages are HTML. This gives Markdown, or undefined for none. */
export function plain(html: string | null | undefined, length = 2000): string | undefined {
  const head = (html ?? "").replace(/"data:[^"]*"/g, '""').slice(0, MAX_LENGTH);
  const text = /[<&]/.test(head) ? turndown.turndown(head.split("<", MAX_TAGS).join("<")) : head;
  return shorten(text.trim(), length) || undefined;
}

export interface File {
  type?: string;
  filename: string;
  fileurl?: string | null;
  filesize?: number;
}

/** A `link` leads to another site, and is not a file. */
export function filesOf(files: File[] | undefined): object[] | undefined {
  if (!files?.length) return undefined;
  return files.map(({ type, filename, fileurl, filesize }) =>
    type === "url" ? { link: fileurl } : { name: filename, url: fileurl, bytes: filesize || undefined },
  );
}
