// Names the cause of a failed HTTP request and the next step, and tells whether the request may have run.
import { codeOf, explain, TalariaError } from "../../runtime/errors.ts";
import { isObject, parseJson } from "../../runtime/json.ts";
import { namesSecret } from "../../runtime/secrets.ts";
import { shorten } from "../../runtime/text.ts";
import { outcomeUnknown, toRpcError, unavailable } from "./transport.ts";

const REACH = "Check its url, and that it is running and can be reached from this machine.";

/** Faults that come before the server has read a request, by the system's or OpenSSL's code. The first match counts. */
const BEFORE_SENDING: [code: RegExp, cause: string, hint: string][] = [
  [/^ECONNREFUSED$/, "the connection was refused", REACH],
  [/^(ENOTFOUND|EAI_\w+)$/, "its host name was not found", "Check its url, and this machine's DNS."],
  [/^CERT_HAS_EXPIRED$/, "its certificate has expired", "Have the server's certificate renewed."],
  [/^CERT_NOT_YET_VALID$/, "its certificate is not valid yet", "Check this machine's clock."],
  [/^ERR_TLS_CERT_ALTNAME/, "its certificate is for another host name", "Use the name on the certificate in its url."],
  [/ALERT_CERTIFICATE_REQUIRED/, "it requires a client certificate", "Set client_cert."],
  [
    /ALERT_(\w*CERTIFICATE|UNKNOWN_CA)/,
    "it refused our client certificate",
    "Check client_cert with the server's owner.",
  ],
  [/SELF_SIGNED|^UNABLE_TO_|^CERT_/, "its certificate is not trusted", "Set ssl_verify to the path of its CA bundle."],
  [
    /^EPROTO$|WRONG_VERSION|HANDSHAKE|PACKET_LENGTH/,
    "the TLS handshake failed",
    "Check whether it speaks https, and wants a client_cert.",
  ],
  [/^ERR_INVALID_(CHAR|HTTP_TOKEN)$/, "a header holds a character that HTTP forbids", "Correct its headers."],
];

/** The cause and the next step, if a request failed before the server could read it. */
function faultBeforeSending(error: unknown): [cause: string, hint: string] | undefined {
  const known = BEFORE_SENDING.find(([code]) => code.test(codeOf(error) ?? ""));
  if (known) return [known[1], known[2]];
  // A host with several addresses fails once for each.
  const first: unknown = error instanceof AggregateError ? error.errors[0] : error;
  return isObject(first) && first.syscall === "connect" ? [explain(first), REACH] : undefined;
}

export function wasUnreachable(error: unknown): boolean {
  return faultBeforeSending(error) !== undefined;
}

export function networkProblem(server: string, url: URL, error: unknown): TalariaError {
  const fault = faultBeforeSending(error);
  if (fault) return unavailable(`Cannot reach the server ${server} at ${url.origin}: ${fault[0]}.`, fault[1], error);
  const hint = `Check the server's log${url.protocol === "https:" ? ", and that it accepts our client_cert if it asks for one" : ""}.`;
  return outcomeUnknown(`The connection to the server ${server} broke: ${explain(error)}.`, hint, error);
}

/** An answer with a status other than 2xx. */
export class HttpError extends TalariaError {
  readonly status: number;

  constructor(code: string, status: number, message: string, hint: string) {
    super(code, message, { hint });
    this.status = status;
  }
}

export function isRateLimit(error: unknown): boolean {
  return error instanceof HttpError && error.status === 429;
}

export async function refusal(server: string, response: Response, sent: Record<string, string>): Promise<TalariaError> {
  const { status } = response;
  const text = await response.text().catch(() => "");
  const body = parseJson(text);
  const error =
    isObject(body) && isObject(body.error) && typeof body.error.code === "number" ? toRpcError(body.error) : undefined;
  const isPage = text.trimStart().startsWith("<");
  const reason = shorten(error?.message ?? (isPage ? "" : text), 1000)
    .replace(/\s+/g, " ")
    .trim();
  const message = `The server ${server} answered HTTP ${status}${reason && ` (${reason})`}.`;

  // The specification asks for 404. Servers built on the official examples answer 400.
  const isSessionGone = status === 404 || (status === 400 && /session|not initialized/i.test(reason));
  if (sent["mcp-session-id"] && isSessionGone) {
    return new HttpError("session_expired", status, message, "It forgets its sessions: check how it is deployed.");
  }
  const answersRequest = isObject(body) && body.id !== null && body.id !== undefined;
  if (error && answersRequest && [400, 404].includes(status)) return error;
  return new HttpError(status >= 500 ? "outcome_unknown" : "unavailable", status, message, nextStep(response, sent));
}

function nextStep({ status, headers }: Response, sent: Record<string, string>): string {
  if (status === 401 || status === 403) {
    const credential = Object.keys(sent).find(namesSecret);
    if (credential) return `It refused the ${credential} header: check that its value is right and has not expired.`;
    if (status === 403) return "Check that its credentials allow this.";
    return "It wants credentials: set auth: oauth and log in, or add an Authorization header under headers.";
  }
  if (status === 429) return "It limits its callers: try again later.";
  if (status >= 500) return "Check the log of the server, or of the proxy in front of it.";
  if (status < 400) return `It redirects to ${headers.get("location")}: if you trust that address, make it the url.`;
  return "Check its url: an MCP address often ends in /mcp.";
}
