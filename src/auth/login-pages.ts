import type { Context } from "hono";
import { html } from "hono/html";
import type { App } from "../http/listen.ts";
import { codeOf, explain } from "../runtime/errors.ts";
import { alert, page } from "./page.ts";
import { MIN_PASSWORD_LENGTH } from "./password.ts";
import { formField, linkTo, requireOwner, sessionOf, setSession, type Site } from "./session.ts";
import { Throttle } from "./throttle.ts";

const WRONG_PASSWORDS = { each: 10, all: 50, windowMs: 5 * 60_000 };
/** A path of this site. Anything else in `next` would make the login page a redirector for others. */
const OWN_PATH = /^(\/[\w-]+)+$/;

/** Adds `/setup`, `/login` and `/logout`. A login with nowhere else to go ends at `home`. */
export function addLoginPages(app: App, site: Site, home: string): void {
  const { owner } = site;
  const guesses = new Throttle(WRONG_PASSWORDS, site.now);

  function enter(c: Context, session: string): Response {
    const next = c.req.query("next") ?? "";
    setSession(c, site, session);
    return c.redirect(linkTo(site, OWN_PATH.test(next) ? next : home), 303);
  }

  app.get("/login", async (c) => ((await owner.hasPassword()) ? loginPage(c) : noPasswordPage(c)));

  app.post("/login", async (c) => {
    const address = c.env.incoming.socket.remoteAddress ?? "";
    const wait = guesses.take(address);
    if (wait > 0) {
      c.header("retry-after", String(wait));
      return await loginPage(c, `Too many wrong passwords. Try again in ${wait} seconds.`, 429);
    }
    const session = await owner.logIn(await formField(c, "password"));
    if (!session) return await loginPage(c, "That is not the password.", 401);
    guesses.refund(address);
    return enter(c, session);
  });

  app.post("/logout", requireOwner(site), async (c) => {
    await owner.logOut(sessionOf(c));
    setSession(c, site, "");
    return c.redirect(linkTo(site, "/login"), 303);
  });

  app.on(["GET", "POST"], "/setup", async (c) => {
    const token = c.req.query("token") ?? "";
    if (!(await owner.isSetupToken(token))) return await spentLinkPage(c);
    if (c.req.method !== "POST") return await setupPage(c);
    const password = await formField(c, "password");
    if (password !== (await formField(c, "again"))) return await setupPage(c, "The two passwords differ.");
    try {
      const session = (await owner.setPassword(password, token)) && (await owner.logIn(password));
      return session ? enter(c, session) : await spentLinkPage(c);
    } catch (error) {
      if (codeOf(error) !== "bad_password") throw error;
      return await setupPage(c, explain(error));
    }
  });
}

function loginPage(c: Context, problem?: string, status: 200 | 401 | 429 = 200): Promise<Response> {
  const body = html`${alert(problem)}
    <form method="post">
      <label
        >The owner's password <input type="password" name="password" autocomplete="current-password" required autofocus
      /></label>
      <button class="main">Log in</button>
    </form>
    <p>Forgotten? On the server, run <code>talaria hub password</code>.</p>`;
  return page(c, "Log in", body, { status });
}

function setupPage(c: Context, problem?: string): Promise<Response> {
  const body = html`${alert(problem)}
    <p>With it you let clients connect and approve their calls. Use at least ${MIN_PASSWORD_LENGTH} characters.</p>
    <form method="post">
      <label>Password <input type="password" name="password" autocomplete="new-password" required autofocus /></label>
      <label>The same again <input type="password" name="again" autocomplete="new-password" required /></label>
      <button class="main">Set the password</button>
    </form>`;
  return page(c, "Choose the owner's password", body, { status: problem ? 400 : 200 });
}

function noPasswordPage(c: Context): Promise<Response> {
  const body = html`<p>
    Open the link that Talaria printed when it started, or run <code>talaria hub password</code> on the server. Then
    reload this page.
  </p>`;
  return page(c, "The owner has no password yet", body);
}

function spentLinkPage(c: Context): Promise<Response> {
  const body = html`<p>To set the password, run <code>talaria hub password</code> on the server.</p>`;
  return page(c, "This link is no longer valid", body, { status: 403 });
}
