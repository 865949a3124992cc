// Reads the values of arguments and options that commander hands over as text.
import { text } from "node:stream/consumers";
import { isObject, parseJson, type JsonObject } from "../runtime/json.ts";
import { badUsage } from "./output.ts";

/** A tool's arguments. `-` reads them from stdin. */
export async function jsonArguments(json = "{}"): Promise<JsonObject> {
  const args = parseJson(json === "-" ? await text(process.stdin) : json);
  if (isObject(args)) return args;
  throw badUsage("The arguments are not a JSON object.", `Write them like '{"path": "/tmp"}'.`);
}

export const HEADER = /^([\w-]+)\s*[:=]\s*(.+)$/;
export const ASSIGNMENT = /^([^=]+)=(.*)$/s;

/** The name and the value in a word of the given form. The word is not quoted back, as it may hold a secret. */
export function pair(word: string, form: RegExp, usage: string): [string, string] {
  const [, name, value = ""] = form.exec(word) ?? [];
  if (!name) throw badUsage(`Write it as ${usage}.`);
  return [name, value];
}

export function pairs(words: string[], form: RegExp, usage: string): Record<string, string> {
  return Object.fromEntries(words.map((word) => pair(word, form, usage)));
}

/** Asks without showing what is typed. Without a terminal, it reads all of stdin. */
export async function readSecret(message: string): Promise<string> {
  if (!process.stdin.isTTY) return await text(process.stdin);
  const { password } = await import("@clack/prompts");
  const typed = await password({ message, output: process.stderr });
  return typeof typed === "string" ? typed : "";
}
