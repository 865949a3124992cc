// Stores past conversations in bulk, straight into a home's database, as an import does.
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";

/** Each conversation is `{ id, key, at, texts }`. Its texts are the person's and the agent's in turn. */
export function storeHistory(home, conversations) {
  using db = new DatabaseSync(join(home, "gateway.db"), { timeout: 10_000 });
  const begin = db.prepare("insert into conversations (id, key, channel, created_at, ended_at) values (?, ?, ?, ?, ?)");
  const say = db.prepare("insert into messages (conversation_id, seq, turn, body, created_at) values (?, ?, ?, ?, ?)");
  db.exec("begin");
  for (const { id, key, at = Date.now(), texts } of conversations) {
    begin.run(id, key, key.split(":")[2] ?? key, at, at);
    for (const [index, content] of texts.entries())
      say.run(id, index + 1, `import:${id}`, JSON.stringify({ role: index % 2 ? "assistant" : "user", content }), at);
  }
  db.exec("commit");
}
