// Whether an operation only reads. A mistake towards "no" costs a question, and one towards "yes" an unasked change.
import { wordsOf, type Nameable } from "./names.ts";

const READS = /^(get|list|retrieve|return|fetch|check|view|show|search|read|find|query|preview)s?$/;
const ACTS =
  /^(create|delete|remove|destroy|purge|prune|reset|revoke|start|stop|restart|reboot|shutdown|kill|cancel|trigger|deploy|execute|send|enable|disable|toggle|update|set|add|approve|logout|unsubscribe|callback)s?$/;

/** A GET is taken at its word, unless its summary, its id or its path names an action. */
export function isReadOnly({ method, path, operationId }: Nameable, summary: string): boolean {
  if (!["GET", "HEAD", "OPTIONS"].includes(method)) return false;
  const [verb = ""] = wordsOf(summary.slice(0, 40));
  if (ACTS.test(verb) || /\b(web)?hook trigger\b/i.test(summary)) return false;
  if (READS.test(verb)) return true;
  const [idVerb = ""] = wordsOf(operationId.split(/[/.]/).at(-1) ?? "");
  const lastSegment = path.split("/").findLast((segment) => segment && !segment.startsWith("{")) ?? "";
  // A plural in a path is a collection: `/updates`, `/triggers`.
  return !ACTS.test(idVerb) && !(ACTS.test(lastSegment.toLowerCase()) && !lastSegment.endsWith("s"));
}
