import { rmSync, statSync, watch } from "node:fs";
import { basename, join } from "node:path";
import { makePrivateFolder, readText, writePrivateFile } from "../../runtime/files.ts";
import { isObject, parseJson } from "../../runtime/json.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import type { LoginStore, SavedLogin, Tokens } from "./target.ts";

/** Each part's file, in the order of writing: whoever sees new tokens finds their client too. */
const SUFFIXES = { client: ".client.json", server: ".meta.json", challenge: ".challenge.json", tokens: ".json" };
const PARTS = Object.keys(SUFFIXES) as (keyof SavedLogin)[];

/** A server's login under `mcp-tokens/`, in Hermes's files. */
export function fileLoginStore({ home }: Runtime, name: string): LoginStore {
  const folder = join(home, "mcp-tokens");
  const base = join(folder, fileName(name));
  const tokenFile = base + SUFFIXES.tokens;
  let cached: { stamp: string; login: SavedLogin } | undefined;

  /** A damaged file reads as an absent one, which the next login replaces. */
  function readPart<Part extends keyof SavedLogin>(part: Part, needed?: string): SavedLogin[Part] {
    const value = parseJson(readText(base + SUFFIXES[part]) ?? "");
    if (!isObject(value) || (needed && typeof value[needed] !== "string")) return undefined;
    return value as unknown as SavedLogin[Part];
  }

  function readAll(writtenAtMs: number): SavedLogin {
    return {
      tokens: withExpiry(readPart("tokens", "access_token"), writtenAtMs),
      client: readPart("client", "client_id"),
      server: readPart("server", "token_endpoint"),
      challenge: readPart("challenge"),
    };
  }

  return {
    loginCommand: `talaria mcp login ${name}`,

    async read() {
      const file = statSync(tokenFile, { throwIfNoEntry: false });
      const stamp = `${file?.ino} ${file?.ctimeMs} ${file?.size}`;
      if (cached?.stamp !== stamp) cached = { stamp, login: readAll(file?.mtimeMs ?? 0) };
      return cached.login;
    },

    async write(login) {
      cached = undefined;
      for (const part of PARTS) {
        const path = base + SUFFIXES[part];
        const content = JSON.stringify(login[part], null, 2);
        if (login[part] === undefined) rmSync(path, { force: true });
        else if (content !== readText(path)) writePrivateFile(path, content);
      }
    },

    async withLock(work) {
      const { withLock } = await import("../../store/lock.ts");
      return await withLock(join(home, "locks", `login-${fileName(name)}`), () => {
        cached = undefined;
        return work();
      });
    },

    watch(listener) {
      makePrivateFolder(folder);
      const watcher = watch(folder, { persistent: false }, (_event, changed) => {
        if (changed === basename(tokenFile)) listener();
      });
      return () => watcher.close();
    },
  };
}

function fileName(server: string): string {
  const safe = server.replace(/[^\p{L}\p{N}_-]/gu, "_").replace(/^_+|_+$/g, "");
  return safe.slice(0, 128) || "default";
}

/** Older files of Hermes hold only a lifetime, which counts from when they were written. */
function withExpiry(tokens: Tokens | undefined, writtenAtMs: number): Tokens | undefined {
  if (!tokens?.expires_in || tokens.expires_at) return tokens;
  return { ...tokens, expires_at: writtenAtMs / 1000 + Number(tokens.expires_in) };
}
