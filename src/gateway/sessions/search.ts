// Finding and reading past conversations. The index only suggests: each message is checked against the asker's reach.
import { sql } from "kysely";
import type { Db } from "../schema.ts";
import { reaches, type Reach } from "./audience.ts";
import { POSITION, readSaid, type Said } from "./said.ts";
import { findPositions, latestPositions, type History } from "./search-index.ts";
import { excerptOf, parseQuery } from "../../search/terms.ts";

const PAGE = 50;
const HITS_PER_SESSION = 3;
const EXCERPT_CHARACTERS = 400;

export interface Asking {
  reach: Reach;
  limit: number;
  /** The turn that asks. Its own question is no answer. */
  turn?: string;
}

/** The best messages, each cut to an excerpt. `isLoose` says that none had all the words. */
export async function searchSessions(
  history: History,
  text: string,
  asking: Asking,
): Promise<{ hits: Said[]; isLoose: boolean }> {
  const { strict, loose, terms } = parseQuery(text);
  for (const expressions of [strict, loose].filter((each) => each.length > 0)) {
    const positions = await findPositions(history, expressions, asking.reach);
    const found = await firstOf(history.db, positions, asking, HITS_PER_SESSION);
    const hits = found.map((said) => ({ ...said, text: excerptOf(said.text, terms, EXCERPT_CHARACTERS) }));
    if (hits.length > 0) return { hits, isLoose: expressions === loose };
  }
  return { hits: [], isLoose: false };
}

/** The last message of each of the latest conversations. */
export async function recentSessions(history: History, asking: Asking): Promise<Said[]> {
  const found = await firstOf(history.db, await latestPositions(history, asking.reach), asking, 1);
  return found.map((said) => ({ ...said, text: excerptOf(said.text, [], EXCERPT_CHARACTERS) }));
}

/** Up to `limit` messages on each side of number `around`. */
export async function readSession(db: Db, session: string, around: number, { reach, limit }: Asking): Promise<Said[]> {
  async function side(step: 1 | -1, count: number): Promise<Said[]> {
    const [beyond, order] = step > 0 ? [sql`>`, sql`messages.seq`] : [sql`<`, sql`messages.seq desc`];
    const found: Said[] = [];
    let edge: number | undefined = step > 0 ? around - 1 : around;
    while (edge !== undefined && found.length < count) {
      const where = sql<boolean>`conversation_id = ${session} and messages.seq ${beyond} ${edge}`;
      const page: Said[] = await readSaid(db, where, order, PAGE);
      found.push(...page.filter((said) => said.text && reaches(reach, said.audience)));
      edge = page.at(-1)?.seq;
    }
    return found.slice(0, count);
  }
  return [...(await side(-1, limit)).reverse(), ...(await side(1, limit + 1))];
}

async function firstOf(
  db: Db,
  positions: number[],
  { reach, limit, turn }: Asking,
  perSession: number,
): Promise<Said[]> {
  const found: Said[] = [];
  for (let start = 0; start < positions.length && found.length < limit; start += PAGE) {
    const wanted = positions.slice(start, start + PAGE);
    const page = await readSaid(db, sql`${POSITION} in (${sql.join(wanted)})`, POSITION, PAGE);
    for (const said of page.sort((a, b) => wanted.indexOf(a.position) - wanted.indexOf(b.position))) {
      const hasRoom = found.filter(({ session }) => session === said.session).length < perSession;
      if (hasRoom && said.text && said.turn !== turn && reaches(reach, said.audience)) found.push(said);
    }
  }
  return found.slice(0, limit);
}
