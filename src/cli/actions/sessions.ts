import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { daysAgo, deleteSessions, listSessions, messagesOf, requireSession } from "../../gateway/sessions/archive.ts";
import type { ArchivedMessage } from "../../gateway/sessions/archive.ts";
import { dropIndex, updateIndex, type History } from "../../gateway/sessions/search-index.ts";
import { searchSessions } from "../../gateway/sessions/search.ts";
import { TalariaError } from "../../runtime/errors.ts";
import { badUsage, occasionalProgress, print, printJson, printTable, say, shownTime } from "../output.ts";
import { withHistory } from "../with-history.ts";

export const list = withHistory(async ({ db, config }, command) => {
  const { source, limit, json } = command.opts<{ source?: string; limit: number; json?: boolean }>();
  const sessions = await listSessions(db, { channel: source, limit });
  if (json) return printJson(sessions);
  if (sessions.length === 0) return say("There are no conversations.");
  printTable(
    ["ID", "LAST", "MESSAGES", "WHERE"],
    sessions.map(({ id, last_at, messages, key }) => [
      id,
      shownTime(last_at, config.timezone),
      String(messages),
      key.replace(/^agent:main:/, ""),
    ]),
  );
});

export const show = withHistory(async ({ db, config }, command) => {
  const session = await requireSession(db, command.args[0] ?? "");
  const messages = await messagesOf(db, session.id);
  if (command.opts().json) printJson({ ...session, messages });
  else for (const message of messages) print(shown(message, config.timezone));
});

function shown(message: ArchivedMessage, zone: string | undefined): string {
  const who = message.role === "tool" ? `result of ${message.name}` : message.role;
  const calls = message.role === "assistant" ? (message.toolCalls ?? []) : [];
  const lines = [message.content, ...calls.map((call) => `${call.name} ${call.arguments}`)].filter(Boolean);
  const heading = `${message.seq}. ${shownTime(message.created_at, zone)} ${who}${message.undone_at === null ? "" : " (undone)"}`;
  return `${heading}\n${lines.join("\n").replace(/^(?=.)/gm, "  ")}\n`;
}

export const search = withHistory(async (history, command) => {
  const { limit, json } = command.opts<{ limit: number; json?: boolean }>();
  await updateWithProgress(history);
  const { hits, isLoose } = await searchSessions(history, command.args.join(" "), { reach: undefined, limit });
  if (isLoose) say("No message has all the words. These have some.");
  if (json)
    return printJson(hits.map(({ session, key, seq, at, role, text }) => ({ session, key, seq, at, role, text })));
  if (hits.length === 0) say("Nothing was found.");
  for (const { session, seq, at, role, text } of hits)
    print(`${session} ${seq}. ${shownTime(at, history.config.timezone)} ${role}\n  ${text}`);
});

export const exportAll = withHistory(async ({ db, runtime }, command) => {
  const { sessionId, source } = command.opts<{ sessionId?: string; source?: string }>();
  const [file = "-"] = command.args;
  const sessions = sessionId ? [await requireSession(db, sessionId)] : await listSessions(db, { channel: source });

  async function* lines(): AsyncGenerator<string> {
    for (const session of sessions.toReversed())
      yield `${JSON.stringify(runtime.secrets.maskJson({ ...session, messages: await messagesOf(db, session.id) }))}\n`;
  }
  await pipeline(lines, file === "-" ? process.stdout : createWriteStream(file, { mode: 0o600 }));
  say(`Conversations exported: ${sessions.length}.`);
});

export const remove = withHistory(async (history, command) => {
  const session = await requireSession(history.db, command.args[0] ?? "");
  if ((await deleteSessions(history, [session])) > 0) return say(`Deleted ${session.id}.`);
  throw new TalariaError("busy", "A message of that conversation is still being answered.", {
    hint: "Wait for the answer, or send /stop there.",
  });
});

export const prune = withHistory(async (history, command) => {
  const options = command.opts<{ olderThan?: number; source?: string; dryRun?: boolean; yes?: boolean }>();
  const days = options.olderThan ?? history.config.sessions.retention_days;
  const old = await listSessions(history.db, { channel: options.source, before: daysAgo(history.runtime.now(), days) });
  const counted = `Conversations that nobody has written to for ${days} days: ${old.length}.`;
  if (options.dryRun || old.length === 0) return print(counted);
  if (!options.yes) throw badUsage(counted, "Add --yes to delete them for good.");
  print(`Conversations deleted: ${await deleteSessions(history, old)}.`);
});

export const reindex = withHistory(async (history) => {
  await dropIndex(history.runtime);
  await updateWithProgress(history);
  say("The search index is built.");
});

async function updateWithProgress(history: History): Promise<void> {
  const tell = occasionalProgress();
  await updateIndex(history, (done) => tell({ ...done, message: "messages indexed" }));
}
