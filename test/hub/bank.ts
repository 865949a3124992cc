// What the hub's tests share.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { startBank, startBankApi } from "../fakes/bank.ts";
import { startHub } from "../support/hub.ts";
import { makeFolder, ROOT, run, writeFiles } from "../support/talaria.ts";

export const STDIO_BANK = { command: process.execPath, args: [join(ROOT, "test/programs/bank.ts")] };
export const TRANSFER = { name: "bank_transfer", arguments: { to: "ann", amount: 5 } };

export async function newBank(options) {
  const bank = await startBank(options);
  onTestFinished(bank.close);
  return bank;
}

export async function newBankApi() {
  const api = await startBankApi();
  onTestFinished(api.close);
  return api;
}

/** A hub file whose `default` toolkit lists every tool. */
export function hubFile(integrations, { toolkits, ...rest } = {}) {
  return { integrations, ...rest, toolkits: { default: { mode: "direct" }, ...toolkits } };
}

/** A running hub in front of a bank. */
export async function bankHub(governance) {
  const bank = await newBank();
  const file = hubFile({ bank: { url: bank.url } }, governance);
  return { bank, file, hub: await startHub(file) };
}

/** A client that is a caller of its own. */
export async function connectAnother(hub) {
  return await hub.connect("default", { token: await hub.newToken() });
}

/** `talaria hub ...` in a home where nothing serves. */
export function newCli(env = {}) {
  const home = makeFolder();
  const cli = (...words) => run(home, ["hub", ...words], { env });
  function apply(file, ...words) {
    writeFiles(home, { "hub.yaml": file });
    return cli("apply", "hub.yaml", ...words);
  }
  return Object.assign(cli, { home, env, apply });
}

/** The hub's own refusal in a result. */
export function errorOf(result) {
  return result._meta?.["talaria/error"];
}

export async function namesOf(client) {
  return (await client.listTools()).tools.map((tool) => tool.name);
}

export function databaseBytes(home) {
  const files = readdirSync(home).filter((name) => /^hub\.db(-wal)?$/.test(name));
  return files.map((name) => readFileSync(join(home, name), "latin1")).join("");
}
