import { readFileSync } from "node:fs";
import type { McpServerSettings } from "../../config/mcp-servers.ts";
import { createFetch, type Fetch, type FetchOptions } from "../../http/fetch.ts";
import { codeOf, explain } from "../../runtime/errors.ts";
import { expandPath } from "./placeholders.ts";
import { MAX_MESSAGE_BYTES, unavailable } from "./transport.ts";

type Tls = NonNullable<FetchOptions["tls"]>;

/**
 * A fetch with this server's TLS settings, whose files are read and checked now. Another origin, such as the server's
 * login page, is shown no client certificate and is always verified, by the usual authorities or the server's own.
 */
export function serverFetch(name: string, settings: McpServerSettings): Fetch {
  const { ssl_verify: verify, client_cert: certificate } = settings;
  if (verify === true && !certificate) return createFetch({ maxBytes: MAX_MESSAGE_BYTES });

  const ca = typeof verify === "string" ? [readPem(name, "CA bundle", "ssl_verify", verify)] : undefined;
  const tls = { ca, rejectUnauthorized: verify !== false, ...clientIdentity(name, settings) };
  const own = createFetch({ tls, maxBytes: MAX_MESSAGE_BYTES });
  const other = createFetch({
    tls: { ca: ca && [...process.getBuiltinModule("node:tls").getCACertificates(), ...ca] },
  });
  const origin = URL.parse(settings.url ?? "")?.origin;
  return (url, init) => (new URL(url).origin === origin ? own : other)(url, init);
}

function clientIdentity(server: string, settings: McpServerSettings): Tls {
  const [certPath, keyPath = settings.client_key, passphrase] = settings.client_cert ?? [];
  if (certPath === undefined) return {};
  const cert = readPem(server, "client certificate", "client_cert", certPath);
  const key = keyPath ? readPem(server, "client key", "client_cert or client_key", keyPath) : cert;
  let expiry: Date;
  try {
    process.getBuiltinModule("node:tls").createSecureContext({ cert, key, passphrase });
    expiry = new (process.getBuiltinModule("node:crypto").X509Certificate)(cert).validToDate;
  } catch (error) {
    const [cause, hint] = identityFault(key, error);
    throw unavailable(`Cannot use the client certificate of the server ${server}: ${cause}.`, hint, error);
  }
  if (expiry.getTime() < Date.now()) {
    const day = expiry.toISOString().slice(0, 10);
    throw unavailable(`The client certificate of the server ${server} expired on ${day}.`, `Renew ${certPath}.`);
  }
  return { cert, key, passphrase };
}

function identityFault(key: string, error: unknown): [cause: string, hint: string] {
  if (!key.includes("PRIVATE KEY")) return ["no private key was found", "Name the key's file in client_key."];
  if (codeOf(error) === "ERR_OSSL_X509_KEY_VALUES_MISMATCH") {
    return ["the key belongs to another certificate", "Check client_cert and client_key."];
  }
  if (key.includes("ENCRYPTED")) {
    return ["the key's passphrase is wrong or missing", "Write client_cert: [certificate, key, passphrase]."];
  }
  return [explain(error), "Check client_cert and client_key."];
}

function readPem(server: string, what: string, setting: string, written: string): string {
  const path = expandPath(written);
  const subject = `the ${what} of the server ${server}, ${path}`;
  let pem: string;
  try {
    pem = new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    const cause = codeOf(error) === "ENOENT" ? "there is no such file" : explain(error);
    throw unavailable(`Cannot read ${subject}: ${cause}.`, `Correct ${setting}.`);
  }
  if (!pem.includes("-----BEGIN ")) throw unavailable(`Cannot read ${subject}: it is not PEM.`, "Convert it to PEM.");
  return pem;
}
