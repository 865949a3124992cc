// Which tabs are ours, on disk: they outlive a process that is killed, and the next one must tell them from the owner's.
import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../../runtime/errors.ts";
import { makePrivateFolder, readText } from "../../runtime/files.ts";

export function recordTab(home: string, id: string): void {
  makePrivateFolder(folderOf(home));
  writeFileSync(pathOf(home, id), String(process.pid));
}

export function forgetTab(home: string, id: string): void {
  rmSync(pathOf(home, id), { force: true });
}

/** The tabs that no other running process holds. A chat at a terminal shares the browser with the gateway. */
export function leftoverTabs(home: string): string[] {
  const ids = existsSync(folderOf(home)) ? readdirSync(folderOf(home)).map(decodeURIComponent) : [];
  return ids.filter((id) => !isAnotherProcess(Number(readText(pathOf(home, id)))));
}

function isAnotherProcess(pid: number): boolean {
  try {
    return pid > 0 && pid !== process.pid && process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

function folderOf(home: string): string {
  return join(home, "cache/tabs");
}

function pathOf(home: string, id: string): string {
  return join(folderOf(home), encodeURIComponent(id));
}
