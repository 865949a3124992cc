import type { AuditFilter } from "../../hub/audit.ts";
import { shorten } from "../../runtime/text.ts";
import { printJson, printTable, say, shownTime } from "../output.ts";
import { withHub } from "../with-hub.ts";

export const audit = withHub(async (hub, command) => {
  const { json, since: ago, ...filter } = command.opts<AuditFilter & { json?: boolean }>();
  const entries = await hub.audit.list({ ...filter, since: ago && hub.runtime.now() - ago });
  if (json) return printJson(entries);
  if (entries.length === 0) return say("The audit log has no such entry.");
  printTable(
    ["TIME", "CALLER", "TOOL", "VERDICT", "OUTCOME", "MS", "DETAIL"],
    entries
      .toReversed()
      .map((entry) => [
        shownTime(entry.at),
        entry.caller?.name ?? "",
        entry.path,
        entry.event === "call" ? (entry.verdict ?? "") : entry.event,
        entry.outcome ?? "",
        String(entry.durationMs ?? ""),
        shorten(entry.detail ?? JSON.stringify(entry.arguments) ?? "", 100),
      ]),
  );
});
