// Where documents come from. A path is relative to the source, with `/` between names, and the top is "".
import { TalariaError } from "../../runtime/errors.ts";

export const MAX_FILE_BYTES = 50 * 1024 * 1024;

export type Entry =
  | { kind: "folder"; name: string }
  /** `version` changes whenever the content does. Without one, the file is read on every run. */
  | { kind: "file"; name: string; size: number; version?: string; modified?: number }
  /** It is there but cannot be looked at for now, so whatever the index has of it stays. */
  | { kind: "unavailable"; name: string; problem: string };

export interface Listing {
  entries: Entry[];
  /** Changes when another folder takes this one's place, as when a disk is unmounted. */
  identity?: string;
}

export interface Source {
  /** Tells this source from every other. It names the index. */
  id: string;
  /** All of the folder, or an error: a part of it would be taken for deletions. A run lists the top first. */
  list(folder: string, signal: AbortSignal): Promise<Listing>;
  read(path: string, signal: AbortSignal): Promise<Buffer>;
  urlOf(path: string): string | undefined;
}

export function tooLarge(): TalariaError {
  return new TalariaError("unreadable", `It is larger than ${MAX_FILE_BYTES / 1024 / 1024} MiB.`);
}

export function pathIn(folder: string, name: string): string {
  return folder ? `${folder}/${name}` : name;
}

/** `a/b/c` gives `a`, `a/b` and `a/b/c`. */
export function lineageOf(path: string): string[] {
  return path.split("/").map((_, index, names) => names.slice(0, index + 1).join("/"));
}
