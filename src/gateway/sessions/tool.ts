// The `session_search` tool.
import * as z from "zod";
import { parseArguments } from "../../agent/arguments.ts";
import type { ToolContext, ToolResult } from "../../agent/tool.ts";
import type { JsonObject } from "../../runtime/json.ts";
import { shorten } from "../../runtime/text.ts";
import { localTime } from "../../runtime/time.ts";
import type { Db } from "../schema.ts";
import { reachOf } from "./audience.ts";
import type { Said } from "./said.ts";
import { readSession, recentSessions, searchSessions } from "./search.ts";

const MAX_COUNT = 20;
const PAGE_CHARACTERS = 16_000;

const count = z.coerce.number().transform((value) => Math.min(MAX_COUNT, Math.max(1, Math.floor(value))));
const Arguments = z.object({
  query: z.string().trim().default(""),
  limit: count.default(6),
  session_id: z.string().optional(),
  around_message_id: z.coerce.number().int().default(0),
  window: count.default(5),
});

export async function sessionSearch(db: Db, args: JsonObject, { turn, signal }: ToolContext): Promise<ToolResult> {
  const { query, limit, session_id, around_message_id, window } = parseArguments(Arguments, args);
  const { runtime, config, origin } = turn;
  const history = { runtime, db, signal };
  const asking = { reach: reachOf(origin, config), limit, turn: origin.key };
  const nothing = `Nothing was found${asking.reach ? " in the conversations that may be seen from this chat" : ""}.`;

  function listed(found: Said[]): string {
    const lines = found.map(({ session, seq, at, role, text }) => {
      const shown = shorten(text, Math.floor(PAGE_CHARACTERS / found.length)).replaceAll("\n", "\n  ");
      return `[session ${session}, message ${seq}, ${localTime(at, config.timezone).label}] ${role}: ${shown}`;
    });
    return lines.join("\n") || nothing;
  }

  if (session_id)
    return { text: listed(await readSession(db, session_id, around_message_id, { ...asking, limit: window })) };
  if (query === "") return { text: listed(await recentSessions(history, asking)) };
  const { hits, isLoose } = await searchSessions(history, query, asking);
  return { text: `${isLoose ? "[No message has all the words. These have some.]\n" : ""}${listed(hits)}` };
}
