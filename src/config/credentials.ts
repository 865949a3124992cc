// Finds the credentials in the settings of an MCP server or an API, by where they stand and by how they look.
import { mapStrings, type JsonObject } from "../runtime/json.ts";
import { namesSecret, type Secrets } from "../runtime/secrets.ts";

const CREDENTIAL_NAME = /(^|[_-])(auth|pat|pin|pass|sig|signature|session|bearer|jwt|dsn)$|_pwd$/i;
const NOT_THE_VALUE = /[_-](file|path|url|uri|dir|method|type|name)$/i;
/** A header or a query parameter is taken for a credential unless it has one of these names. */
const PLAIN_PARAMETER =
  /^(accept|content-)|(^|[_-])(agent|version|id|tenant|region|project|org|organization|workspace|team|account|user|username|email|lang|language|locale|format|units|timezone|tools|toolsets|readonly|referer|origin|host|title|env|environment)$/i;
const PLAIN_VARIABLE =
  /(^|_)(home|path|pwd|root|folder|hostname|domain|port|db|database|bucket|repo|model|mode|level|tz)$/i;
const PLACE = /^([~.]*\/|\w+:\/\/)/;
const SCHEME = /^(Bearer|Basic|Bot|Token) +/i;
const OPTION = /^--?([\w-]+)$/;
const NAMED_VALUE = /^-{0,2}([\w-]+)(?:=|: *)(?!\/\/)(.+)$/s;

export interface Credential {
  /** That of its header, variable, option or parameter. It may be empty. */
  name: string;
  /** As written, without a scheme such as `Bearer`. */
  value: string;
}

/** What to write in a credential's place. `keys` lead to its string, and `index` counts the credentials in that. */
type Replace = (credential: Credential, keys: string[], index: number) => string;

export function replaceCredentials<Settings extends JsonObject>(settings: Settings, replace: Replace): Settings {
  return mapStrings(settings, (text, keys) =>
    credentialsIn(text, keys, settings).reduce(
      (rest, credential, index) => replaceLast(rest, credential.value, replace(credential, keys, index)),
      text,
    ),
  );
}

/** So that they are masked even when a server repeats them. */
export function registerCredentials(secrets: Secrets, settings: JsonObject): void {
  replaceCredentials(settings, ({ value }) => {
    secrets.add(value);
    return value;
  });
}

function credentialsIn(text: string, keys: string[], settings: JsonObject): Credential[] {
  const [section = "", name = ""] = keys;
  if (section === "args") return inArgument(text, String([settings.args].flat()[Number(name) - 1]));
  if (section === "headers" || section === "query") {
    return namesCredential(name) || !PLAIN_PARAMETER.test(name) ? whole(name, text) : [];
  }
  if (section === "env") return inNamedValue(name, text);
  if (section === "client_cert") return name === "2" ? whole("passphrase", text) : [];
  if (section === "basic" || section === "oauth")
    return /^(password|client_secret)$/.test(name) ? whole(name, text) : [];
  if (section === "preset" && name === "secrets") return whole(keys[2] ?? "", text);
  const isServerUrl = section === "url" || keys.join(".") === "preset.settings.url";
  const inPath = isServerUrl ? pathOf(text).split("/").filter(looksRandom) : [];
  return [...credentialsInUrl(text), ...inPath.flatMap((step) => whole("", step))];
}

/** A password that equals the user's name comes after it. */
function replaceLast(text: string, part: string, replacement: string): string {
  const end = text.includes(`:${part}@`) ? text.indexOf(`:${part}@`) + 1 : text.lastIndexOf(part);
  return end < 0 ? text : text.slice(0, end) + replacement + text.slice(end + part.length);
}

/** People hand a command its secrets through variables, so one is taken for a secret unless it plainly is none. */
export function mayHoldCredential(variable: string, value: string): boolean {
  const hasPlainName = [NOT_THE_VALUE, PLAIN_PARAMETER, PLAIN_VARIABLE].some((names) => names.test(variable));
  return !hasPlainName && !PLACE.test(value);
}

export function namesCredential(name: string): boolean {
  return (namesSecret(name) || CREDENTIAL_NAME.test(name)) && !NOT_THE_VALUE.test(name);
}

function whole(name: string, text: string): Credential[] {
  const value = text.replace(SCHEME, "").trim();
  return value === "" ? [] : [{ name, value }];
}

function inNamedValue(name: string, value: string): Credential[] {
  const isRandom = looksRandom(value) && !PLAIN_PARAMETER.test(name);
  return namesCredential(name) || isRandom ? whole(name, value) : credentialsInUrl(value);
}

/** `--token X`, `--token=X`, `TOKEN=X` and `Authorization: X`. */
function inArgument(text: string, previous: string): Credential[] {
  const [, option] = OPTION.exec(previous) ?? [];
  if (option && !text.startsWith("-") && namesCredential(option)) return whole(option, text);
  const [, name, value] = NAMED_VALUE.exec(text) ?? [];
  return name && value ? inNamedValue(name, value) : inNamedValue(option ?? "", text);
}

/** The credentials in a URL, as written, so that each can be found again in the text. */
export function credentialsInUrl(text: string): Credential[] {
  if (!text.includes("://")) return [];
  const [, user = "", password] = /:\/\/([^/:@\s]*)(?::([^/\s]+))?@/.exec(text) ?? [];
  const parameters = [...text.matchAll(/[?&]([^=&#]+)=([^&#]+)/g)];
  return [
    ...whole("password", password ?? (looksRandom(user) ? user : "")),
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
