import type { McpServerSettings } from "../../config/mcp-servers.ts";
import { namesSecret, type Secrets } from "../../runtime/secrets.ts";

type Named = [name: string, value: string];

/** A long run of letters and digits, as the tokens of most services are. */
const TOKEN = /^(?=.*\d)(?=.*[a-z])\w{32,}$/i;

/** The credentials that a server's address, headers, variables and arguments hold, as they are written there. */
export function credentialsIn({ headers, env, args, url = "" }: McpServerSettings): Named[] {
  const options = args.flatMap((argument, index): Named[] => {
    const [, name, value = args[index + 1]] = /^--?([\w-]+)(?:=(.*))?$/s.exec(argument) ?? [];
    if (name) return value && !value.startsWith("-") ? [[name, value]] : [];
    // Bridges and container runners take `Header: value` and `NAME=value` as one argument.
    const [, key, text] = /^([\w-]+)(?:=|: ?)(?!\/\/)(.+)$/s.exec(argument) ?? [];
    return key && text ? [[key, text]] : [];
  });
  const inAddresses = [url, ...args, ...Object.values(env)].flatMap((text): Named[] => {
    const password = /^[\w+]+:\/\/[^/:]*:([^/]+)@/.exec(text)?.[1];
    const query = [...text.matchAll(/[?&]([\w-]+)=([^&#]+)/g)].map(([, name = "", value = ""]): Named => [name, value]);
    return password ? [["password", password], ...query] : query;
  });
  return [...Object.entries(headers), ...Object.entries(env), ...options, ...inAddresses].filter(
    ([name, value]) => !/[_-](file|path|url|dir|method|id)$/i.test(name) && (namesSecret(name) || TOKEN.test(value)),
  );
}

/** So that they are masked even when the server repeats them. */
export function registerServerSecrets(secrets: Secrets, settings: McpServerSettings): void {
  for (const [, value] of credentialsIn(settings)) secrets.add(value);
  secrets.add(settings.client_cert?.[2]);
  secrets.add(settings.oauth.client_secret);
}
