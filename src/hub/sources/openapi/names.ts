// Tool names. An operation with an id is named as Executor names it, so that scripts written for it still run.

export interface Nameable {
  method: string;
  path: string;
  operationId: string;
  tag: string;
  /** The name that a spec written for Executor gives it, if any. */
  givenName: string;
}

const VERSION = /^v\d+([._-]\d+)?$/i;

export function wordsOf(text: string): string[] {
  const spaced = text.replace(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z\d])/g, " ");
  return spaced.toLowerCase().match(/[a-z\d]+/g) ?? [];
}

function capitalized(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}

function camelCase(text: string): string {
  const [first = "tool", ...rest] = wordsOf(text);
  return first + rest.map(capitalized).join("");
}

function isVariable(segment: string): boolean {
  return segment.startsWith("{") && segment.endsWith("}");
}

/** The segments of a path that say something: all but `api` and versions. */
function segmentsOf(path: string): string[] {
  return path.split("/").filter((segment) => segment && segment.toLowerCase() !== "api" && !VERSION.test(segment));
}

function groupOf({ tag, path }: Nameable): string {
  return camelCase(tag.trim() || (segmentsOf(path).find((segment) => !isVariable(segment)) ?? "root"));
}

/** The names that Executor tries, in order, until one is unique. */
function executorNames(operation: Nameable): string[] {
  if (/^[\w.-]+$/.test(operation.givenName)) return [operation.givenName];
  const { path } = operation;
  const method = operation.method.toLowerCase();
  const id = operation.operationId || `${method}_${path.replace(/[^a-zA-Z\d]+/g, "_")}`.replace(/_+$/, "");
  const group = groupOf(operation);
  const [prefix = "", ...rest] = id.split(/[/.]/).filter((part) => part.trim());
  let leaf = camelCase(rest.length > 0 && camelCase(prefix) === group ? rest.join(" ") : id);
  if (leaf === group) {
    const nouns = segmentsOf(path)
      .filter((segment) => !isVariable(segment))
      .map(camelCase)
      .filter((noun) => noun !== group);
    leaf = camelCase(method + (nouns.map((noun) => capitalized(camelCase(noun))).join("") || "Operation"));
  }
  const version = path
    .split("/")
    .find((segment) => VERSION.test(segment))
    ?.toLowerCase();
  const versioned = [group, version, leaf].filter(Boolean).join(".");
  const withMethod = versioned + capitalized(method);
  return [
    `${group}.${leaf}`,
    versioned,
    withMethod,
    withMethod + checksum(JSON.stringify({ method, operationId: id, path })),
  ];
}

/** Java's string hash, in base 36. */
function checksum(text: string): string {
  const hash = text.split("").reduce((sum, unit) => (Math.imul(sum, 31) + unit.charCodeAt(0)) | 0, 0);
  return Math.abs(hash).toString(36).padStart(8, "0");
}

/** For an operation with no id: `users.getUsersById`. Later names spell out more of the path. */
function readableNames(operation: Nameable): string[] {
  const name = (segments: string[]): string => {
    const words = segments.map((segment) => (isVariable(segment) ? `by ${segment}` : segment));
    return `${groupOf(operation)}.${camelCase([operation.method.toLowerCase(), ...words].join(" "))}`;
  };
  const segments = segmentsOf(operation.path);
  const short = segments.filter((segment, index) => !isVariable(segment) || index === segments.length - 1);
  return [name(short), name(segments), name(operation.path.split("/"))];
}

/** Gives each its first name that no other has. Those that share a name all move on to their next. */
function settle(choices: string[][]): string[] {
  let names = choices.map(([first = ""]) => first);
  for (let round = 1; round < 4; round++) {
    const sharing = Map.groupBy(names, (name) => name);
    names = names.map((name, index) => (sharing.get(name)?.length === 1 ? name : (choices[index]?.[round] ?? name)));
  }
  const taken = new Set<string>();
  return names.map((name) => {
    let unique = name;
    for (let count = 2; taken.has(unique); count++) unique = `${name}${count}`;
    taken.add(unique);
    return unique;
  });
}

/** `alias` is Executor's name, where ours differs and no other tool of ours has it. */
export function nameOperations(operations: Nameable[]): { name: string; alias?: string }[] {
  const aliases = settle(operations.map(executorNames));
  const names = settle(
    operations.map((operation, index) => (operation.operationId ? [aliases[index] ?? ""] : readableNames(operation))),
  );
  const taken = new Set(names);
  return names.map((name, index) => (taken.has(aliases[index] ?? "") ? { name } : { name, alias: aliases[index] }));
}
