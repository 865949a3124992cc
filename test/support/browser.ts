// A person at a browser, as far as forms and redirects go. It has no tie to the test runner, so scripts can use it too.
export const OWNER_PASSWORD = "correct horse battery";
/** Finds the link in what a login command prints. */
export const LOGIN_LINK = /^ {2}(http\S+)\n/m;

const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"', "#39": "'" };
const unescape = (text) => text.replace(/&(amp|lt|gt|quot|#39);/g, (_entity, name) => ENTITIES[name]);
const attribute = (tag, name) => unescape(tag.match(new RegExp(`\\s${name}="([^"]*)"`))?.[1] ?? "");

/**
 * A browser with its own cookies. It does not follow a redirect to an address that matches `stopAt`, as when the
 * address is on another machine: the page's `url` is then what the person would copy.
 */
export function newBrowser({ stopAt, fetch = globalThis.fetch } = {}) {
  const cookies = new Map();

  function cookiesFor({ hostname, pathname, protocol }) {
    const sent = [...cookies.values()].filter(
      (cookie) =>
        cookie.hostname === hostname && pathname.startsWith(cookie.path) && (!cookie.secure || protocol === "https:"),
    );
    return sent.map(({ pair }) => pair).join("; ");
  }

  function keep({ hostname }, line) {
    const [pair] = line.split(";");
    const path = line.match(/; *path=([^;]*)/i)?.[1] ?? "/";
    const key = `${hostname} ${path} ${pair.split("=")[0]}`;
    if (pair.endsWith("=")) cookies.delete(key);
    else cookies.set(key, { hostname, path, pair, line, secure: /; *secure/i.test(line) });
  }

  async function open(address, init = {}, hops = 0) {
    const url = new URL(address);
    if (stopAt?.test(url.href)) return { url: url.href };
    if (hops > 10) throw new Error(`Too many redirects at ${url.href}`);
    const headers = { accept: "text/html", cookie: cookiesFor(url), ...init.headers };
    const response = await fetch(url, { ...init, headers, redirect: "manual" });
    for (const line of response.headers.getSetCookie()) keep(url, line);
    const html = await response.text();
    const location = response.headers.get("location");
    return location ? await open(new URL(location, url), {}, hops + 1) : pageOf(url, response, html);
  }

  function pageOf(url, { status, headers }, html) {
    const words = html.replace(/<head>.*<\/head>/s, "").replace(/<[^>]*>/g, "");
    return {
      url: url.href,
      status,
      headers,
      html,
      text: unescape(words).replace(/\s+/g, " ").trim(),
      /** Fills in the form that has this button, and presses it. */
      press(label, typed = {}) {
        for (const form of html.match(/<form.*?<\/form>/gs) ?? []) {
          const button = form.match(/<button[^>]*>[^<]*/g).find((tag) => tag.split(">")[1].trim() === label);
          if (!button) continue;
          const named = [...(form.match(/<input[^>]*>/g) ?? []), button].filter((tag) => attribute(tag, "name"));
          const fields = Object.fromEntries(named.map((tag) => [attribute(tag, "name"), attribute(tag, "value")]));
          const body = new URLSearchParams({ ...fields, ...typed });
          const action = new URL(attribute(form.match(/<form[^>]*>/)[0], "action"), url);
          return open(action, { method: "POST", body, headers: { origin: url.origin } });
        }
        throw new Error(`No button "${label}" at ${url.href} (HTTP ${status}): ${this.text}`);
      },
    };
  }

  return { open, cookies };
}

/** Opens a page of the hub as its owner, and logs in if asked to. */
export async function openAsOwner(link, browser = newBrowser()) {
  const page = await browser.open(link);
  return new URL(page.url).pathname.endsWith("/login")
    ? await page.press("Log in", { password: OWNER_PASSWORD })
    : page;
}

/** The owner opens a login link and lets the client in. Returns the page that the browser ends on. */
export async function ownerApproves(link, browser = newBrowser()) {
  return await (await openAsOwner(link, browser)).press("Allow");
}
