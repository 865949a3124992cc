// Finds the credentials in an integration's definition, by where they stand and by how they look.
import type { JsonObject } from "../runtime/json.ts";
import { namesSecret, type Secrets } from "../runtime/secrets.ts";
import { mapStrings } from "./placeholders.ts";

const CREDENTIAL_NAME = /(^|[_-])(auth|pat|pin|pass|sig|signature|session|bearer|jwt|dsn)$|_pwd$/i;
const NOT_THE_VALUE = /[_-](file|path|url|uri|dir|method|type|name)$/i;
/** A header or a query parameter is taken for a credential unless it has one of these names. */
const PLAIN_PARAMETER =
  /^(accept|content-)|(^|[_-])(agent|version|id|tenant|region|project|org|organization|workspace|team|account|user|username|email|lang|language|locale|format|units|timezone|toolsets|readonly|referer|origin|host|title|env|environment)$/i;
const PLAIN_VARIABLE =
  /(^|_)(home|path|pwd|root|folder|hostname|domain|port|db|database|bucket|repo|model|mode|level|tz)$/i;
const PLACE = /^([~.]*\/|\w+:\/\/)/;
const SCHEME = /^(Bearer|Basic|Bot|Token) +/i;
const OPTION = /^--?([\w-]+)$/;
const NAMED_VALUE = /^-{0,2}([\w-]+)(?:=|: *)(?!\/\/)(.+)$/s;

/** The parts of one string that are credentials. `keys` lead to it from `definition`. */
export function credentialsIn(text: string, keys: string[], definition: JsonObject): string[] {
  const [section = "", name = ""] = keys;
  if (section === "args") return inArgument(text, String([definition.args].flat()[Number(name) - 1]));
  if (section === "headers" || section === "query") {
    return namesCredential(name) || !PLAIN_PARAMETER.test(name) ? whole(text) : [];
  }
  if (section === "env") return inNamedValue(name, text);
  if (section === "client_cert") return name === "2" ? whole(text) : [];
  if (section === "basic" || section === "oauth") return /^(password|client_secret)$/.test(name) ? whole(text) : [];
  if (section === "url") return [...credentialsInUrl(text), ...pathOf(text).split("/").filter(looksRandom)];
  return credentialsInUrl(text);
}

export function registerCredentials(secrets: Secrets, definition: JsonObject): void {
  mapStrings(definition, (text, keys) => {
    for (const credential of credentialsIn(text, keys, definition)) secrets.add(credential);
    return text;
  });
}

/** People hand a command its secrets through variables, so one is taken for a secret unless it plainly is none. */
export function mayHoldCredential(variable: string, value: string): boolean {
  const hasPlainName = [NOT_THE_VALUE, PLAIN_PARAMETER, PLAIN_VARIABLE].some((names) => names.test(variable));
  return !hasPlainName && !PLACE.test(value);
}

export function namesCredential(name: string): boolean {
  return (namesSecret(name) || CREDENTIAL_NAME.test(name)) && !NOT_THE_VALUE.test(name);
}

function whole(text: string): string[] {
  const value = text.replace(SCHEME, "").trim();
  return value === "" ? [] : [value];
}

function inNamedValue(name: string, value: string): string[] {
  const isRandom = looksRandom(value) && !PLAIN_PARAMETER.test(name);
  return namesCredential(name) || isRandom ? whole(value) : credentialsInUrl(value);
}

/** `--token X`, `--token=X`, `TOKEN=X` and `Authorization: X`. */
function inArgument(text: string, previous: string): string[] {
  const [, option] = OPTION.exec(previous) ?? [];
  if (option && !text.startsWith("-") && namesCredential(option)) return whole(text);
  const [, name, value] = NAMED_VALUE.exec(text) ?? [];
  return name && value ? inNamedValue(name, value) : inNamedValue(option ?? "", text);
}

/** The credentials in a URL, as written, so that each can be found again in the text. */
export function credentialsInUrl(text: string): string[] {
  if (!text.includes("://")) return [];
  const [, user, password] = /:\/\/([^/:@\s]*)(?::([^/\s]+))?@/.exec(text) ?? [];
  const parameters = [...text.matchAll(/[?&]([^=&#]+)=([^&#]+)/g)];
  return [
    ...(password ? [password] : [user ?? ""].filter(looksRandom)),
    ...parameters.flatMap(([, name = "", value = ""]) => inNamedValue(name, value)),
  ];
}

function pathOf(url: string): string {
  return url.replace(/^\w+:\/\/[^/]*|[?#].*/g, "");
}

/** Long, and with letters and digits mixed as they are in no word, version or file name. */
function looksRandom(text: string): boolean {
  return /^[\w+=-]{20,}$/.test(text) && (text.match(/\d[a-z]|[a-z]\d/gi)?.length ?? 0) >= 4;
}
