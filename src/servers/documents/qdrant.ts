// Vectors in a Qdrant collection, which several indexes may share. A point's payload holds no text and no name.
import { hash } from "node:crypto";
import { createFetch } from "../../http/fetch.ts";
import { TalariaError } from "../../runtime/errors.ts";
import { parseJson } from "../../runtime/json.ts";
import { shorten } from "../../runtime/text.ts";
import { unreachable } from "../download.ts";
import { lineageOf } from "./source.ts";
import type { Store } from "./store.ts";
import type { Point, Vectors } from "./vectors.ts";

const TIMEOUT_MS = 60_000;

interface Settings {
  url: string;
  collection: string;
  apiKey: string | undefined;
}

/** `owner` tells this index's points from those of others. */
export function qdrantVectors({ url, collection, apiKey }: Settings, store: Store, owner: string): Vectors {
  const base = `${url}/collections/${encodeURIComponent(collection)}`;
  const headers = { "content-type": "application/json", ...(apiKey && { "api-key": apiKey }) };
  const fetch = createFetch();
  let isPrepared = false;

  const digestOf = (text: string): string => hash("sha256", `${owner}\n${text}`).slice(0, 32);
  const idOf = (key: string): string => digestOf(key).replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  /** Qdrant cannot match the start of a keyword, so a point lists every folder that it is in, the top included. */
  const filterOf = (within: string): object => ({ must: [{ key: "within", match: { value: digestOf(within) } }] });

  async function send<Result>(
    method: string,
    path: string,
    body: object | undefined,
    signal: AbortSignal,
  ): Promise<Result> {
    const limited = AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]);
    try {
      const response = await fetch(base + path, { method, headers, body: JSON.stringify(body), signal: limited });
      const text = await response.text();
      const answer = parseJson(text) as { result?: Result; status?: { error?: string } } | undefined;
      if (response.ok && answer?.result !== undefined) return answer.result;
      const detail = shorten(answer?.status?.error ?? text, 200);
      throw new TalariaError("qdrant_failed", `Qdrant answered ${response.status}: ${detail}`);
    } catch (error) {
      throw error instanceof TalariaError ? error : unreachable(new URL(url), error);
    }
  }

  async function exists(signal: AbortSignal): Promise<boolean> {
    return (await send<{ exists: boolean }>("GET", "/exists", undefined, signal)).exists;
  }

  async function add(points: Point[], signal: AbortSignal): Promise<null[]> {
    if (!isPrepared) {
      const vectors = { size: points[0]?.vector.length, distance: "Cosine" };
      if (!(await exists(signal))) await send("PUT", "", { vectors }, signal);
      await send("PUT", "/index?wait=true", { field_name: "within", field_schema: "keyword" }, signal);
      isPrepared = true;
    }
    const sent = points.map(({ key, path, vector }) => {
      return { id: idOf(key), vector: [...vector], payload: { key, within: ["", ...lineageOf(path)].map(digestOf) } };
    });
    await send("PUT", "/points?wait=true", { points: sent }, signal);
    return points.map(() => null);
  }

  return {
    id: base,
    add,
    async isWhole(signal) {
      isPrepared = false;
      if (!(await exists(signal))) return store.count("vectors") === 0;
      const held = await send<{ count: number }>(
        "POST",
        "/points/count",
        { filter: filterOf(""), exact: true },
        signal,
      );
      return held.count >= store.count("vectors");
    },
    async clear(signal) {
      if (await exists(signal)) await send("POST", "/points/delete?wait=true", { filter: filterOf("") }, signal);
    },
    async remove(keys, signal) {
      await send("POST", "/points/delete?wait=true", { points: keys.map(idOf) }, signal);
    },
    async nearest(query, within, limit, signal) {
      const body = { query: [...query], filter: filterOf(within), limit, score_threshold: 0, with_payload: ["key"] };
      const { points } = await send<{ points: { payload: { key: string } }[] }>("POST", "/points/query", body, signal);
      return points.map(({ payload }) => payload.key);
    },
  };
}
