// The placeholders that editors use in their MCP settings, which people paste into ours.
import { homedir } from "node:os";
import { basename, sep } from "node:path";
import { expandTilde } from "../../runtime/files.ts";

const VALUES: Record<string, () => string> = {
  "${userHome}": homedir,
  "${workspaceFolder}": () => process.cwd(),
  "${workspaceFolderBasename}": () => basename(process.cwd()),
  "${pathSeparator}": () => sep,
  "${/}": () => sep,
};

export function expandPlaceholders(text: string): string {
  return text.replace(/\$\{[\w/]+\}/g, (placeholder) => VALUES[placeholder]?.() ?? placeholder);
}

export function expandPath(path: string): string {
  return expandTilde(expandPlaceholders(path));
}
