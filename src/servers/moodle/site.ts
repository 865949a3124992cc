// A Moodle site's web services. They report failures with HTTP 200.
import { unescape } from "node:querystring";
import { TalariaError } from "../../runtime/errors.ts";
import { isObject, parseJson } from "../../runtime/json.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { isoTime } from "../../runtime/zones.ts";
import { baseUrl, requestJson, type Query } from "../api.ts";
import { download } from "../download.ts";
import { badArguments } from "../kit.ts";
import { withLogin } from "../login.ts";
import { zoneSetting } from "../times.ts";

export interface Settings {
  url: string;
  token: string | undefined;
  username: string | undefined;
  password: string | undefined;
  zone: string | undefined;
}

type Arguments = Record<string, number | number[] | undefined>;

const MAX_FILE_BYTES = 50 * 1024 * 1024;
const DOWNLOAD_MS = 120_000;
/** A token that has just expired gives `accessexception`, and `invalidtoken` from then on. */
const CODES: Record<string, string> = {
  invalidtoken: "login_required",
  invalidlogin: "login_required",
  accessexception: "login_required",
  invalidparameter: "invalid_arguments",
  invalidrecord: "not_found",
  filenotfound: "not_found",
  requireloginerror: "forbidden",
  nopermissions: "forbidden",
};

export class Site {
  readonly zone: string;
  readonly #base: string;
  readonly #authorized: <T>(work: (token: string) => Promise<T>) => Promise<T>;
  #userId: number | undefined;

  constructor({ url, token, username, password, zone }: Settings, runtime: Runtime) {
    // People paste the address of the page that they are on.
    this.#base = baseUrl("url", url).replace(/\/(my|my\/\w+\.php|login\/index\.php|course\/view\.php|index\.php)$/, "");
    this.zone = zoneSetting(zone);
    if (token) {
      const bare = tokenIn(token);
      runtime.secrets.add(bare);
      this.#authorized = (work) => work(bare);
    } else if (username && password) {
      const form = { username, password, service: "moodle_mobile_app" };
      const logIn = async (signal: AbortSignal): Promise<string> =>
        (await this.#post<{ token: string }>("/login/token.php", form, signal)).token;
      this.#authorized = withLogin(runtime, logIn);
    } else {
      throw new TalariaError("bad_usage", "The moodle server needs a token, or a username and a password.");
    }
  }

  call<T>(wsfunction: string, args: Arguments, signal: AbortSignal): Promise<T> {
    const fields = Object.entries(args).flatMap(([key, value]): [string, number | undefined][] =>
      Array.isArray(value) ? value.map((item, index) => [`${key}[${index}]`, item]) : [[key, value]],
    );
    const form = { ...Object.fromEntries(fields), wsfunction, moodlewsrestformat: "json", moodlewssettingfilter: 1 };
    return this.#authorized((wstoken) => this.#post("/webservice/rest/server.php", { ...form, wstoken }, signal));
  }

  async userId(signal: AbortSignal): Promise<number> {
    this.#userId ??= (await this.call<{ userid: number }>("core_webservice_get_site_info", {}, signal)).userid;
    return this.#userId;
  }

  /** Moodle's times are in seconds, and 0 is none. */
  time(seconds: number | null | undefined): string | undefined {
    return seconds ? isoTime(seconds * 1000, this.zone) : undefined;
  }

  /** The token goes to this site's file service and nowhere else, whatever address a course holds. */
  async file(address: string, signal: AbortSignal): Promise<{ bytes: Buffer; mediaType: string }> {
    const service = `${this.#base}/webservice/pluginfile.php`;
    const url = URL.parse(URL.parse(address)?.href.replace(`${this.#base}/pluginfile.php`, service) ?? "");
    if (!url || ![`${service}/`, `${service}?`].some((start) => url.href.startsWith(start))) {
      throw badArguments(
        "This is not the address of a file on this Moodle site.",
        "Give a `url` from a list of files.",
      );
    }
    return await this.#authorized(async (token) => {
      url.searchParams.set("token", token);
      const deadline = AbortSignal.any([signal, AbortSignal.timeout(DOWNLOAD_MS)]);
      const { bytes, headers } = await download(url, { maxBytes: MAX_FILE_BYTES, signal: deadline });
      const mediaType = headers.get("content-type") ?? "";
      if (mediaType.includes("json") && !headers.has("content-disposition")) throwIfFailed(parseJson(bytes.toString()));
      return { bytes, mediaType };
    });
  }

  async #post<T>(path: string, form: Query, signal: AbortSignal): Promise<T> {
    const answer = await requestJson<T>(this.#base + path, { form, signal }, () => undefined);
    throwIfFailed(answer);
    return answer;
  }
}

function throwIfFailed(answer: unknown): void {
  if (!isObject(answer) || typeof answer.errorcode !== "string") return;
  const code = CODES[answer.errorcode] ?? "service_error";
  const hint = code === "login_required" ? "Check the token or the password, and what the site lets it do." : undefined;
  const message = `Moodle answered: ${String(answer.message ?? answer.error)} (${answer.errorcode}).`;
  throw new TalariaError(code, message, { hint });
}

/** Single sign-on ends at a link such as `moodlemobile://token=BASE64`, whose second part is the token. */
function tokenIn(pasted: string): string {
  const encoded = unescape(pasted.replace(/^.*:\/\/token=/, ""));
  return Buffer.from(encoded, "base64").toString().split(":::")[1] ?? pasted;
}
