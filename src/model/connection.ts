import { promisify } from "node:util";
import type { Endpoint } from "../config/model-endpoint.ts";
import type { Fetch } from "../http/fetch.ts";
import { isObject, type JsonObject } from "../runtime/json.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { httpFailure, ModelFailure } from "./failure.ts";

const LOOKUP_MS = 2000;
const KEY_COMMAND_MS = 30_000;

/** Authenticated HTTP to one endpoint. */
export class Connection {
  readonly #endpoint: Endpoint;
  readonly #runtime: Runtime;
  readonly #fetch: Fetch;
  readonly #base: URL | null;
  #commandKey: Promise<string> | undefined;

  constructor(endpoint: Endpoint, runtime: Runtime, fetch: Fetch) {
    this.#endpoint = endpoint;
    this.#runtime = runtime;
    this.#fetch = fetch;
    this.#base = URL.parse(endpoint.baseUrl);
    runtime.secrets.add(endpoint.apiKey);
  }

  /** Throws a `ModelFailure` unless the answer is a success. */
  async post(path: string, body: string | FormData, signal: AbortSignal): Promise<Response> {
    const send = async (): Promise<Response> => {
      const headers = await this.#headers();
      if (typeof body === "string") headers["content-type"] = "application/json";
      return await this.#fetch(this.#url(path), { method: "POST", headers, body, signal });
    };
    let response = await send();
    if (response.status === 401 && this.#commandKey) {
      await response.text();
      this.#commandKey = undefined;
      response = await send();
    }
    if (response.ok) return response;
    const { secrets, now } = this.#runtime;
    const failure = httpFailure(response, secrets.mask(await response.text()), now());
    const hasKey = this.#endpoint.apiKey ?? this.#endpoint.keyCommand;
    if (response.status === 401 && !hasKey) failure.message = `it needs api_key or key_env (${failure.message})`;
    throw failure;
  }

  /** A quick question that the server need not understand: any failure gives an empty object. */
  async lookUp(path: string): Promise<JsonObject> {
    try {
      const init = { headers: await this.#headers(), signal: AbortSignal.timeout(LOOKUP_MS) };
      const answer = await (await this.#fetch(this.#url(path), init)).json();
      return isObject(answer) ? answer : {};
    } catch {
      return {};
    }
  }

  /** Anthropic's base is written without its version, and people leave it off a bare host too. */
  #url(path: string): URL {
    const url = new URL(this.#base ?? "");
    const base = url.pathname.replace(/\/+$/, "");
    const lacksVersion = this.#endpoint.apiMode === "anthropic_messages" ? !base.endsWith("/v1") : base === "";
    url.pathname = `${base}${lacksVersion ? "/v1" : ""}${path}`;
    return url;
  }

  async #headers(): Promise<Record<string, string>> {
    const { apiMode, apiKey, keyCommand, headers: extra } = this.#endpoint;
    const key = keyCommand ? await (this.#commandKey ??= this.#runKeyCommand(keyCommand)) : apiKey;
    const headers: Record<string, string> = {};
    if (apiMode === "anthropic_messages") {
      headers["anthropic-version"] = "2023-06-01";
      if (key) headers["x-api-key"] = key;
    }
    // Anthropic itself takes a bearer token for a login, while those who copy its format often want one.
    if (key && this.#base?.host !== "api.anthropic.com") headers.authorization = `Bearer ${key}`;
    for (const [name, value] of Object.entries(extra)) headers[name.toLowerCase()] = value;
    return headers;
  }

  async #runKeyCommand(command: string): Promise<string> {
    const { env, home, secrets } = this.#runtime;
    const exec = promisify(process.getBuiltinModule("node:child_process").exec);
    const result = await exec(command, { env, cwd: home, timeout: KEY_COMMAND_MS }).catch(() => undefined);
    const key = result?.stdout.trim();
    if (!key) {
      this.#commandKey = undefined;
      throw new ModelFailure("down", "its key_cmd failed or printed nothing; try the command in a shell");
    }
    secrets.add(key);
    return key;
  }
}
