// The owner's session in a browser: its cookie, and the guard of every page that needs it.
import type { Context, MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { getCookie, setCookie } from "hono/cookie";
import { html } from "hono/html";
import { digest } from "../runtime/digest.ts";
import { SESSION_MS, type Owner } from "./owner.ts";
import { alert, page, type Html } from "./page.ts";

const COOKIE = "talaria_session";

/** Whose pages these are, and the address that they are published under. */
export interface Site {
  owner: Owner;
  publicUrl: string;
  now: () => number;
}

/** A link within the site. It names no host, so that the browser stays on the one that has its cookies. */
export function linkTo({ publicUrl }: Site, path: string): string {
  return new URL(publicUrl).pathname.replace(/\/$/, "") + path;
}

export function sessionOf(c: Context): string {
  return getCookie(c, COOKIE) ?? "";
}

/** An empty token removes the cookie. */
export function setSession(c: Context, site: Site, token: string): void {
  setCookie(c, COOKIE, token, {
    path: linkTo(site, "/"),
    httpOnly: true,
    // Links to consent and approval pages come from other sites.
    sameSite: "Lax",
    secure: /^https:/i.test(site.publicUrl),
    maxAge: token ? SESSION_MS / 1000 : 0,
  });
}

/** Goes before any route that reads a form. */
export const smallForm: MiddlewareHandler = bodyLimit({
  maxSize: 16 * 1024,
  onError: (c) => c.text("The form is too large.", 413),
});

export async function formField(c: Context, name: string): Promise<string> {
  const value = (await c.req.parseBody().catch(() => undefined))?.[name];
  return typeof value === "string" ? value : "";
}

function csrfToken(c: Context): string {
  return digest(`csrf ${sessionOf(c)}`);
}

/** Goes in every form behind `requireOwner`. */
export function csrfField(c: Context): Html {
  return html`<input type="hidden" name="csrf" value="${csrfToken(c)}" />`;
}

/** Sends a stranger to the login page, and refuses a form that did not come from a page of this session. */
export function requireOwner(site: Site): MiddlewareHandler {
  return async (c, next) => {
    if (!(await site.owner.isSession(sessionOf(c)))) {
      return c.redirect(linkTo(site, `/login?next=${encodeURIComponent(c.req.path)}`), 303);
    }
    if (c.req.method === "POST" && digest(await formField(c, "csrf")) !== digest(csrfToken(c))) {
      return await page(c, "Nothing was done", alert("This form is out of date. Go back and reload it."), {
        status: 403,
      });
    }
    return await next();
  };
}
