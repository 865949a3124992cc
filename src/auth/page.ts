// The frame of every page. `html` escapes all that it is given, and the policy lets no script run.
import { hash } from "node:crypto";
import type { Context } from "hono";
import { html, raw } from "hono/html";
import type { ContentfulStatusCode } from "hono/utils/http-status";

export type Html = ReturnType<typeof html>;

const STYLE = `
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; --line: #8885; --accent: #2457d6 }
main { max-width: 36rem; margin: 8vh auto; padding: 0 1.25rem; overflow-wrap: anywhere }
header { font-size: .8rem; letter-spacing: .1em; text-transform: uppercase; opacity: .65 }
h1 { font-size: 1.5rem; margin: .25rem 0 1rem }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .25rem 1rem }
dt { opacity: .65 } dd { margin: 0 }
pre { white-space: pre-wrap; padding: .75rem; border: 1px solid var(--line); border-radius: .4rem }
label, input { display: block; box-sizing: border-box; width: 100%; margin-bottom: .75rem }
input, button { font: inherit; padding: .5rem .9rem; border: 1px solid var(--line); border-radius: .4rem }
button { margin: .25rem .4rem .25rem 0; cursor: pointer; color: inherit; background: none }
button.main { color: #fff; background: var(--accent); border-color: var(--accent) }
[role=alert] { border-left: 3px solid #d33; padding-left: .75rem }
`;
const POLICY = `default-src 'none'; style-src 'sha256-${hash("sha256", STYLE, "base64")}'; base-uri 'none'; frame-ancestors 'none'`;

/** `leavesSite` is for a form whose answer redirects to another site, which browsers check against `form-action` too. */
export function pageHeaders({ leavesSite = false } = {}): Record<string, string> {
  return {
    "content-type": "text/html; charset=utf-8",
    "content-security-policy": leavesSite ? POLICY : `${POLICY}; form-action 'self'`,
    "cache-control": "no-store",
    // Under `no-referrer`, a browser would post our own forms with `Origin: null`.
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
  };
}

export async function renderPage(title: string, body: Html): Promise<string> {
  const document = await html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>${title} · Talaria</title>
        ${raw(`<style>${STYLE}</style>`)}
      </head>
      <body>
        <main>
          <header>Talaria</header>
          <h1>${title}</h1>
          ${body}
        </main>
      </body>
    </html>`;
  return document.toString();
}

export async function page(
  c: Context,
  title: string,
  body: Html,
  { status = 200, leavesSite = false }: { status?: ContentfulStatusCode; leavesSite?: boolean } = {},
): Promise<Response> {
  return c.body(await renderPage(title, body), status, pageHeaders({ leavesSite }));
}

export function alert(text: string | undefined): Html {
  return text ? html`<p role="alert">${text}</p>` : html``;
}

/** Spells out the characters that would hide text or reorder it, so that a person sees what they approve. */
export function visible(text: string): string {
  const hidden = /(?!\n)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;
  return text.replace(hidden, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}
