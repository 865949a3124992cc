// The tools of the documents server. None of them changes a document.
import * as z from "zod";
import { explain, TalariaError } from "../../runtime/errors.ts";
import { tool, type ServerTool } from "../kit.ts";
import { listFolder, readDocument, resolvePath } from "./browse.ts";
import type { Indexer } from "./indexer.ts";
import type { Meanings } from "./meanings.ts";
import { CANDIDATES, search } from "./search.ts";
import type { Store } from "./store.ts";

const MAX_EMBEDDED_QUERY = 1000;
const MAX_PROBLEMS = 20;

export function toolsOf(store: Store, indexer: Indexer, meanings: Meanings | undefined): ServerTool[] {
  /** With nothing indexed and the source down, an empty answer would pass for "there is no such document". */
  async function locate(typed: string | undefined): Promise<string> {
    await indexer.freshen();
    if (indexer.last?.failure && store.count("files") === 0) throw indexer.last.failure;
    try {
      return resolvePath(store, typed);
    } catch (error) {
      const { indexing } = indexer.caveats();
      throw indexing ? new TalariaError("not_found", `${typed} is not in the index so far. ${indexing}`) : error;
    }
  }

  async function byMeaning(query: string, within: string): Promise<{ nearest: string[]; embeddings?: string }> {
    try {
      const nearest = await meanings?.nearest(query.slice(0, MAX_EMBEDDED_QUERY).toWellFormed(), within, CANDIDATES);
      return { nearest: nearest ?? [], embeddings: indexer.last?.embeddings };
    } catch (error) {
      if (!(error instanceof TalariaError)) throw error;
      return { nearest: [], embeddings: `${explain(error)} These results go by words alone.` };
    }
  }

  return [
    tool({
      name: "search",
      description:
        "Search the user's documents. Returns passages; cite each by its path and its page, line or heading.",
      input: {
        query: z.string().trim().min(1).describe('Words or a question. Takes "a phrase" and prefix*.'),
        path: z.string().optional().describe("Only in this folder or file"),
        limit: z.int().min(1).max(20).default(5),
      },
      effect: "reads",
      async run({ query, path, limit }) {
        const within = await locate(path);
        const { nearest, embeddings } = await byMeaning(query, within);
        const results = store.together(() => search(store, { text: query, within, limit, nearest }));
        return { results, ...indexer.caveats(), embeddings };
      },
    }),
    tool({
      name: "read",
      description: "Read a document's text, from its start or from a passage. Pass `next` as passage to go on.",
      input: { path: z.string(), passage: z.int().min(1).default(1) },
      effect: "reads",
      async run({ path, passage }) {
        const known = await locate(path);
        return { ...store.together(() => readDocument(store, known, passage)), ...indexer.caveats() };
      },
    }),
    tool({
      name: "list",
      description: "List the documents and folders in a folder, or at the top. Pass `next` as offset to go on.",
      input: { path: z.string().optional(), offset: z.int().min(0).default(0) },
      effect: "reads",
      run: async ({ path, offset }) => ({ ...listFolder(store, await locate(path), offset), ...indexer.caveats() }),
    }),
    tool({
      name: "refresh",
      description:
        "Look for changed documents now. Returns the state of the index, and what could not be read and why.",
      input: { wait: z.number().min(0).max(50).default(20).describe("Seconds to wait for the end") },
      effect: "reads",
      async run({ wait }) {
        await indexer.refresh(wait * 1000);
        const { indexing, problems } = indexer.caveats();
        const last = indexing ? undefined : indexer.last;
        if (last?.failure) throw last.failure;
        const at = store.note("run")?.at;
        return {
          documents: store.count("files where problem is null"),
          passages: store.count("passages"),
          vectors: meanings && store.count("vectors"),
          checked_at: at && new Date(at).toISOString(),
          ...last?.changed,
          indexing,
          embeddings: last?.embeddings,
          problems,
          unread: problems && indexer.problems().slice(0, MAX_PROBLEMS),
        };
      },
    }),
  ];
}
