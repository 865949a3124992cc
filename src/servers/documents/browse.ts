// Reading and listing. Both answer from the index, so a path from a caller never reaches the source.
import { TalariaError } from "../../runtime/errors.ts";
import { WITHIN, type Store, type StoredFile } from "./store.ts";

const PASSAGES_PER_READ = 60;
const CHARACTERS_PER_READ = 8000;
const NAMES_PER_LIST = 100;

/** The path as the index spells it. macOS writes accents apart from their letters, and people do not. */
export function resolvePath(store: Store, typed = ""): string {
  const path = typed.replace(/^\.?\/+|^\.$/, "").replace(/(?<!\/)\/+$/, "");
  const known = [path, path.normalize("NFC"), path.normalize("NFD")].find((form) => form === "" || store.holds(form));
  if (known !== undefined) return known;
  throw new TalariaError("not_found", `The index has nothing at ${typed}.`, {
    hint: "Use a path from search or list.",
  });
}

export function readDocument(store: Store, path: string, first: number): object {
  const [file] = store.all<StoredFile>("select * from files where path = :path", { path });
  if (!file) throw new TalariaError("not_found", `${path || "The top"} is a folder.`, { hint: "Use list." });
  if (file.problem) throw new TalariaError("unreadable", `${path} is not indexed. ${file.problem}`);
  const rows = store.all<{ page: number | null; text: string }>(
    `select page, text from passages where path = :path and number >= :first order by number limit ${PASSAGES_PER_READ}`,
    { path, first },
  );
  const [passages = 0] = store.column<number>("select count(*) from passages where path = :path", { path });
  if (rows.length === 0 && first > 1) throw new TalariaError("not_found", `${path} ends with passage ${passages}.`);

  let text = "";
  let next = first;
  for (const [index, row] of rows.entries()) {
    if (text.length + row.text.length > CHARACTERS_PER_READ) break;
    if (row.page && row.page !== rows[index - 1]?.page) text += `${text && "\n\n"}[page ${row.page}]\n`;
    text += row.text;
    next++;
  }
  return { path, url: file.url ?? undefined, text, passages, next: next <= passages ? next : undefined };
}

export function listFolder(store: Store, within: string, offset: number): object {
  const entries = new Map<string, { path: string; documents?: number; modified?: string; problem?: string }>();
  const files = store.all<StoredFile>(`select path, modified, problem from files where ${WITHIN}`, { within });
  for (const { path, modified, problem } of files) {
    const folder = path.slice(0, path.indexOf("/", within.length + 1) + 1);
    const day = modified === null ? undefined : new Date(modified).toISOString().slice(0, 10);
    if (folder) entries.set(folder, { path: folder, documents: (entries.get(folder)?.documents ?? 0) + 1 });
    else entries.set(path, { path, modified: day, problem: problem ?? undefined });
  }
  const end = offset + NAMES_PER_LIST;
  return { entries: [...entries.values()].slice(offset, end), next: end < entries.size ? end : undefined };
}
