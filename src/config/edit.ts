// Changes one key of a YAML file by splicing its text, so that every other byte stays as its owner wrote it.
import { appendFileSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { Document, isMap, isNode, isScalar, type Node, type Pair, type YAMLMap } from "yaml";
import { explain, TalariaError } from "../runtime/errors.ts";
import { readText, writePrivateFile } from "../runtime/files.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { configPath, parseConfig } from "./load.ts";
import { YamlFile } from "./yaml-file.ts";

const STYLE = { lineWidth: 0, flowCollectionPadding: false };

/** Sets a key of `config.yaml`, or removes it when `value` is undefined. A broken file or a bad value changes nothing. */
export function editConfig(runtime: Runtime, keys: string[], value: unknown): void {
  const path = configPath(runtime.home);
  const before = readText(path);
  const after = withKey(path, before ?? "", keys, value);
  parseConfig(path, after, runtime.env);
  try {
    if (before === undefined) writePrivateFile(path, after);
    else overwrite(path, Buffer.from(after));
  } catch (error) {
    throw new TalariaError("config_read_only", `Cannot write ${path}: ${explain(error)}.`, {
      hint: "Make the change where that file is kept.",
    });
  }
}

/** In place, as a rename would break a link or a single-file mount. The room is taken first, in case the disk is full. */
function overwrite(path: string, bytes: Buffer): void {
  appendFileSync(path, "\n".repeat(Math.max(0, bytes.length - statSync(path).size)));
  writeFileSync(path, bytes, { flag: "r+", flush: true });
  truncateSync(path, bytes.length);
}

export function withKey(path: string, original: string, keys: string[], value: unknown): string {
  const source = original.replaceAll("\r\n", "\n");
  const { document } = new YamlFile(path, source);
  const root = document.contents;
  let edited: string;
  if (isBlockMap(root)) edited = editMap(source, root, keys, value);
  else if (isMap(root)) edited = `${render(changed(root, keys, value), "")}\n`;
  else
    edited =
      value === undefined ? source : `${source.replace(/(?<=[^\n])$/, "\n")}${render(nested(keys, value), "")}\n`;
  return original.includes("\r\n") ? edited.replaceAll("\n", "\r\n") : edited;
}

function editMap(source: string, map: YAMLMap, keys: string[], value: unknown): string {
  const [key = "", ...rest] = keys;
  const pair = map.items.findLast((item) => isScalar(item.key) && String(item.key.value) === key);
  if (pair && rest.length > 0 && isBlockMap(pair.value)) return editMap(source, pair.value, rest, value);

  const start = ((pair ?? map.items[0])?.key as Node | undefined)?.range?.[0] ?? 0;
  const lineStart = source.lastIndexOf("\n", start - 1) + 1;
  const indent = " ".repeat(start - Math.min(start, lineStart));
  if (!pair) {
    if (value === undefined) return source;
    const end = lineEnd(source, endOf(source, map.items.at(-1) as Pair));
    return `${source.slice(0, end)}\n${indent}${render(nested(keys, value), indent)}${source.slice(end)}`;
  }

  const end = endOf(source, pair);
  if (rest.length === 0 && value === undefined)
    return source.slice(0, lineStart) + source.slice(lineEnd(source, end) + 1);
  const replacement = rest.length === 0 ? value : changed(pair.value, rest, value);
  return source.slice(0, start) + render({ [key]: replacement }, indent) + source.slice(end);
}

/** An inline mapping with the change made. A lone value has no keys to keep, and gives way to a new mapping. */
function changed(node: unknown, keys: string[], value: unknown): unknown {
  if (isMap(node)) {
    if (value !== undefined) node.setIn(keys, value);
    else if (node.hasIn(keys)) node.deleteIn(keys);
    return Object.assign(node, { comment: null });
  }
  if (value === undefined) return node;
  if (isNode(node) && !isScalar(node)) {
    throw new TalariaError("config_invalid", `Cannot set ${keys.join(".")} inside a list or an alias.`, {
      hint: "Set the whole value, or edit the file.",
    });
  }
  return nested(keys, value);
}

function nested(keys: string[], value: unknown): unknown {
  return keys.reduceRight((inner, key) => ({ [key]: inner }), value);
}

function render(value: unknown, indent: string): string {
  return new Document(value).toString(STYLE).trimEnd().replaceAll("\n", `\n${indent}`);
}

function isBlockMap(node: unknown): node is YAMLMap {
  return isMap(node) && !node.flow && node.items.length > 0;
}

/** Where a pair's value ends, before any comment or blank line that follows. */
function endOf(source: string, pair: Pair): number {
  if (isBlockMap(pair.value)) return endOf(source, pair.value.items.at(-1) as Pair);
  const end = ((pair.value ?? pair.key) as Node).range?.[1] ?? source.length;
  return source.slice(0, end).trimEnd().length;
}

function lineEnd(source: string, offset: number): number {
  const end = source.indexOf("\n", offset);
  return end < 0 ? source.length : end;
}
