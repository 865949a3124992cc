import type { CallContext } from "../mcp/service.ts";
import type { JsonObject } from "../runtime/json.ts";
import { suggest } from "../runtime/text.ts";
import { governedCall, type CallParts } from "./call.ts";
import type { Caller } from "./caller.ts";
import type { Catalog } from "./catalog.ts";
import { newToolkit, type Governance, type ToolkitSettings } from "./governance.ts";
import type { Integration, ToolEntry } from "./integration.ts";
import { failure, type Failure, type Outcome } from "./outcome.ts";
import { integrationOf, mayName, pathMatcher, pathsOf, readingsOf, type PathMatcher } from "./paths.ts";
import { isCallable, placed, Policy, usualRuling, type PlacedRule, type Verdict } from "./policy.ts";
import type { ToolDefinition } from "./sources/source.ts";

const MAX_PATH = 300;

/** A tool of a toolkit. */
export interface Member extends ToolEntry {
  /** What a call gets unless a rule on its arguments says otherwise. */
  verdict: Verdict;
  /** The rules that name it, in their order. */
  rules: readonly PlacedRule[];
  source: Integration;
}

/** What is worked out from one version of the catalog, each part on first use. */
interface View {
  version: number;
  settings: ToolkitSettings;
  included: PathMatcher;
  excluded: PathMatcher;
  policy: Policy;
  members: Map<ToolEntry, Member | undefined>;
  visible?: Member[];
  sources?: Set<Integration>;
}

/** The only way to a tool. It follows every change of the hub, and is empty once its definition is removed. */
export class Toolkit {
  readonly name: string;
  readonly #catalog: Catalog;
  readonly #parts: CallParts;
  #current: View | undefined;

  constructor(name: string, catalog: Catalog, parts: CallParts) {
    this.name = name;
    this.#catalog = catalog;
    this.#parts = parts;
  }

  get settings(): Readonly<ToolkitSettings> {
    return this.#view().settings;
  }

  /** The tools that a client may see: all but the blocked ones. It stays the same array until the hub changes. */
  tools(): readonly Member[] {
    return (this.#view().visible ??= [...this.walk()]);
  }

  /** The visible tools that pass `test`, judged one by one: a reader that stops early pays for no others. */
  *walk(
    test?: (entry: ToolEntry) => boolean,
    sources: Iterable<Integration> = this.#catalog.integrations.values(),
  ): Generator<Member> {
    for (const source of sources) {
      for (const entry of source.tools()) {
        const tool = !test || test(entry) ? this.#memberOf(entry, source) : undefined;
        if (tool && isCallable(tool.rules)) yield tool;
      }
    }
  }

  /** The integrations that it has a visible tool of. */
  sources(): ReadonlySet<Integration> {
    const hasTool = (source: Integration): boolean => !this.walk(undefined, [source]).next().done;
    return (this.#view().sources ??= new Set(this.#catalog.integrations.values().filter(hasTool)));
  }

  /** The blocked tools too. It is for the owner, never for a client. */
  members(): Member[] {
    const integrations = [...this.#catalog.integrations.values()];
    return integrations.flatMap((source) => source.tools().flatMap((entry) => this.#memberOf(entry, source) ?? []));
  }

  /** A visible tool, by its path or by Executor's. */
  find(path: string): Member | undefined {
    const tool = this.member(path);
    return tool && isCallable(tool.rules) ? tool : undefined;
  }

  /** As `find`, but a blocked tool too. */
  member(typed: string): Member | undefined {
    const found = this.#catalog.find(typed);
    return found && this.#memberOf(found.entry, found.source);
  }

  /** Why `member` found nothing. It tells of no tool outside the toolkit. */
  notFound(typed: string): Failure {
    for (const path of readingsOf(typed)) {
      const source = this.#catalog.integrations.get(integrationOf(path));
      if (source?.row.listing === null && this.includes(path)) {
        const cause = source.row.fault ?? "It has not listed its tools yet.";
        return failure("upstream_unavailable", `${source.name} is unavailable. ${cause}`, { retryable: true });
      }
    }
    const paths = typed.length > MAX_PATH ? [] : this.tools().map((tool) => tool.path);
    const meant = suggest(readingsOf(typed).at(-1) ?? typed, paths);
    const message = `The toolkit ${this.name} has no tool ${typed.length > MAX_PATH ? "of that name" : typed}.${meant ? ` Did you mean ${meant}?` : ""}`;
    return failure("tool_not_found", message, { details: { suggestions: meant ? [meant] : [] } });
  }

  /** The one policy point. It throws only when `context.signal` aborts, or as `failureFrom` does. */
  call(path: string, args: JsonObject, caller: Caller, context: CallContext): Promise<Outcome> {
    return governedCall(this.#parts, { toolkit: this, path, args, caller }, context);
  }

  /** The visible tools with their descriptions, read afresh: what a search index is built from. */
  async texts(members = this.tools()): Promise<(Member & { description: string })[]> {
    const texts: (Member & { description: string })[] = [];
    for (const [source, tools] of Map.groupBy(members, (tool) => tool.source)) {
      const descriptions = await source.descriptions();
      for (const tool of tools) texts.push({ ...tool, description: descriptions.get(tool.name) ?? "" });
    }
    return texts;
  }

  /** A tool's description and schemas, with the schemas that these refer to. */
  async definition({ source, name }: Member): Promise<{ tool: ToolDefinition; sharedSchemas?: JsonObject }> {
    return { tool: await source.toolDefinition(name), sharedSchemas: await source.sharedSchemas() };
  }

  /** The integrations that it has a visible tool of, includes whole, or may have a tool of once they are read. */
  integrations(): Integration[] {
    const { include, exclude } = this.settings;
    return [...this.#catalog.integrations.values()].filter((each) => {
      if (this.includes(`${each.name}.`) || this.sources().has(each)) return true;
      const isAwaited = each.row.listing === null && include.some((pattern) => mayName(pattern, each.name));
      return isAwaited && !pathMatcher(exclude)([`${each.name}.`]);
    });
  }

  /** Whether its patterns cover a path, which need not be a tool's. */
  includes(path: string): boolean {
    const { included, excluded } = this.#view();
    return included([path]) && !excluded([path]);
  }

  /** The verdict on a path that need not be a tool's, such as that of a server's resources. */
  verdict(path: string, { readOnly }: { readOnly: boolean }): Verdict {
    if (!this.includes(path)) return "block";
    const ofPreset = this.#catalog.integrations.get(integrationOf(path))?.presetRules([path]) ?? [];
    return usualRuling([...this.#view().policy.rulesFor([path]), ...ofPreset], readOnly).verdict;
  }

  /** Tells that its tools or settings may have changed. Returns a function that stops listening. */
  onChange(listener: () => void): () => void {
    return this.#catalog.onChange(listener);
  }

  #memberOf(entry: ToolEntry, source: Integration): Member | undefined {
    const { members, included, excluded, policy } = this.#view();
    if (members.has(entry)) return members.get(entry);
    const paths = pathsOf(entry);
    const rules =
      included(paths) && !excluded(paths) ? [...policy.rulesFor(paths), ...source.presetRules(paths)] : undefined;
    const member = rules && { ...entry, rules, source, verdict: usualRuling(rules, entry.readOnly).verdict };
    members.set(entry, member);
    return member;
  }

  #view(): View {
    const { version, governance } = this.#catalog;
    if (this.#current?.version !== version) this.#current = viewOf(this.name, governance, version);
    return this.#current;
  }
}

function viewOf(name: string, { toolkits, policies }: Governance, version: number): View {
  const settings = toolkits.find((toolkit) => toolkit.name === name) ?? newToolkit(name);
  return {
    version,
    settings,
    included: pathMatcher(settings.include),
    excluded: pathMatcher(settings.exclude),
    policy: new Policy([...placed(policies), ...placed(settings.policies, name)]),
    members: new Map(),
  };
}
