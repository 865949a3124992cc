// Stores what an upstream offers, and records how that differs from what it offered before.
import { randomUUID } from "node:crypto";
import { isReadOnly } from "../mcp/hints.ts";
import { explain } from "../runtime/errors.ts";
import { canonicalJson, type JsonObject } from "../runtime/json.ts";
import { shorten } from "../runtime/text.ts";
import type { AuditEvent } from "./audit.ts";
import type { Integration, IntegrationParts, ToolLine } from "./integration.ts";
import { stampOf } from "./presets/stamp.ts";
import type { Index, ToolDefinition } from "./sources/source.ts";

type Parts = Omit<IntegrationParts, "notify">;

const ROWS_PER_INSERT = 200;
const WATCHED = ["title", "description", "inputSchema", "outputSchema", "annotations"] as const;

/** Nothing is stored if the integration was redefined or removed since `definition` was read. */
export async function saveIndex(parts: Parts, { name, definition }: Integration["row"], index: Index): Promise<void> {
  const { runtime, store, audit } = parts;
  const notes = new Map(Object.entries(stampOf(JSON.parse(definition) as JsonObject)?.notes ?? {}));
  const noted = index.tools.map((tool) => withNote(tool, notes.get(tool.name)));
  // A server may quote its own key in a description. The rest is left as it is, since calls are built from it.
  const masked = noted.map((tool) => ({ ...tool, ...runtime.secrets.maskJson(visibleParts(tool)) }));
  const tools = new Map(masked.map((tool) => [tool.name, tool]));
  const rows = [...tools.values()].map((tool) => ({
    integration: name,
    name: tool.name,
    description: (tool.description ?? tool.title ?? "").replaceAll("\0", ""),
    definition: JSON.stringify(tool),
  }));
  const stored = {
    listing: JSON.stringify([...tools.values()].map(lineOf)),
    about: JSON.stringify(index.about),
    shared_schemas: index.sharedSchemas ? JSON.stringify(index.sharedSchemas) : null,
  };

  const events = await store.db.transaction().execute(async (trx) => {
    const old = await trx.selectFrom("integrations").selectAll().where("name", "=", name).executeTakeFirst();
    if (old?.definition !== definition) return [];
    const update = trx.updateTable("integrations").where("name", "=", name);
    await update.set({ indexed_at: runtime.now(), fault: null }).execute();

    const oldRows = await trx
      .selectFrom("tools")
      .select(["name", "definition"])
      .where("integration", "=", name)
      .execute();
    const before = new Map(oldRows.map((row) => [row.name, row.definition]));
    const changed = rows.filter((row) => before.get(row.name) !== row.definition);
    const hasSameSchemas = old.shared_schemas === stored.shared_schemas;
    if (changed.length === 0 && hasSameSchemas && old.listing === stored.listing && old.about === stored.about)
      return [];

    await trx.deleteFrom("tools").where("integration", "=", name).execute();
    for (let start = 0; start < rows.length; start += ROWS_PER_INSERT) {
      await trx
        .insertInto("tools")
        .values(rows.slice(start, start + ROWS_PER_INSERT))
        .execute();
    }
    await update.set({ ...stored, revision: randomUUID() }).execute();
    if (old.listing === null) return [];

    const events = differences(name, before, tools);
    if (!hasSameSchemas) events.push({ event: "tool_changed", path: `${name}.*`, detail: "shared schemas changed" });
    return events;
  });
  await Promise.all(events.map((event) => audit.commit(audit.begin(event))));
  await store.changes.announce("catalog");
}

/** The last good tools stay. With no `error`, the fault is over. */
export async function saveFault({ runtime, store }: Parts, row: Integration["row"], error: unknown): Promise<void> {
  const fault = error === undefined ? null : runtime.secrets.mask(explain(error));
  const { numUpdatedRows } = await store.db
    .updateTable("integrations")
    .set({ fault })
    .where("name", "=", row.name)
    .where("definition", "=", row.definition)
    .where("fault", "is distinct from", fault)
    .executeTakeFirst();
  if (numUpdatedRows > 0) await store.changes.announce("catalog");
}

function withNote(tool: ToolDefinition, note: string | undefined): ToolDefinition {
  return note === undefined ? tool : { ...tool, description: `${tool.description ?? ""}\n${note}`.trim() };
}

function visibleParts(tool: ToolDefinition): Partial<ToolDefinition> {
  return Object.fromEntries([...WATCHED, "_meta" as const].map((part) => [part, tool[part]]));
}

function lineOf(tool: ToolDefinition): ToolLine {
  const { name, alias, description, inputSchema } = tool;
  const readOnly = isReadOnly(tool) ? 1 : 0;
  const size = JSON.stringify({ name, description, inputSchema }).length;
  return alias === undefined ? [name, readOnly, size] : [name, readOnly, size, alias];
}

function differences(integration: string, before: Map<string, string>, now: Map<string, ToolDefinition>): AuditEvent[] {
  const events: AuditEvent[] = [];
  for (const name of new Set([...before.keys(), ...now.keys()])) {
    const path = `${integration}.${name}`;
    const [text, tool] = [before.get(name), now.get(name)];
    if (!tool) events.push({ event: "tool_removed", path });
    else if (text === undefined) events.push({ event: "tool_added", path, detail: tool.description });
    else if (text !== JSON.stringify(tool)) {
      const detail = changesOf(JSON.parse(text) as ToolDefinition, tool);
      if (detail) events.push({ event: "tool_changed", path, detail });
    }
  }
  return events;
}

function changesOf(old: ToolDefinition, tool: ToolDefinition): string {
  const shown = (value: unknown): string => shorten(JSON.stringify(value ?? null), 900);
  return WATCHED.filter((part) => canonicalJson(old[part]) !== canonicalJson(tool[part]))
    .map((part) => `${part} is now ${shown(tool[part])}, and was ${shown(old[part])}`)
    .join("\n");
}
