// The browser, and where a URL that the model chose may lead.
import { amount, flag, section, text, textList } from "./fields.ts";

const cdpUrl = text.refine(
  (value) => /^(http|ws)s?:\/\//i.test(value) && URL.canParse(value),
  "expected an address such as http://chrome:9222, or a ws:// one",
);

const hosts = textList.refine(
  (list) => list.every((entry) => !/[/*@?#]/.test(entry) && URL.canParse(`http://${entry}`)),
  "expected hosts, each with or without a port, such as wiki.lan, 10.0.0.5:8080 or [fd00::5]",
);

export const browserKeys = {
  browser: section({
    cdp_url: cdpUrl.optional(),
    command_timeout: amount.default(30),
    inactivity_timeout: amount.default(120),
    allow_private_urls: flag.default(false),
  }),
  security: section({
    allow_private_urls: flag.default(false),
    allowed_private_hosts: hosts.default([]),
    website_blocklist: section({
      enabled: flag.default(false),
      domains: textList.default([]),
      shared_files: textList.default([]),
    }),
  }),
};

/** A hosted browser takes its key in its address. */
export function credentialsOfChrome({ browser }: { browser: { cdp_url?: string } }): Record<string, string> {
  const url = URL.parse(browser.cdp_url ?? "");
  return url ? { ...Object.fromEntries(url.searchParams), password: url.password } : {};
}
