import * as z from "zod";
import { isObject } from "../runtime/json.ts";
import { amount, choice, flag, mapOf, section, text, textList } from "./fields.ts";
import { OAuthSettings } from "./oauth.ts";

/** A list, or one string that is split at spaces outside quotes. */
export const commandArguments = z.preprocess(
  (value) =>
    typeof value === "string" || typeof value === "number"
      ? (String(value).match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) => word.replace(/(["'])(.*?)\1/g, "$2"))
      : value,
  z.array(text, "expected a list"),
);

/** One file that holds both certificate and key, or `[certificate, key]`, or `[certificate, key, passphrase]`. */
const clientCertificate = z.preprocess(
  (value) => (typeof value === "string" ? [value] : value),
  z.array(text, "expected a path or a list").min(1, "expected a path").max(3, "expected [cert, key, passphrase]"),
);

/** A word that we do not know gets the careful reading. */
const trust = text.transform((word) => (word.trim().toLowerCase() === "full" ? "full" : "untrusted"));

/** The keys of one server. Times are seconds, and 0 means never. */
export const mcpServerKeys = {
  enabled: flag.default(true),

  command: text.optional(),
  args: commandArguments.default([]),
  env: mapOf(text),
  cwd: text.optional(),
  idle_timeout_seconds: amount.optional(),
  max_lifetime_seconds: amount.optional(),
  lifecycle: section({ idle_timeout_seconds: amount.default(0), max_lifetime_seconds: amount.default(0) }),

  url: text.optional(),
  transport: choice(["stdio", "http", "streamable-http", "streamable_http", "sse"]).optional(),
  headers: mapOf(text),
  identity_header: section({
    name: text.optional(),
    value_from: choice(["static", "profile"]).default("static"),
    value: text.optional(),
  }),
  ssl_verify: z.union([flag, text], "expected true, false or the path of a CA bundle").default(true),
  client_cert: clientCertificate.optional(),
  client_key: text.optional(),
  auth: choice(["oauth", "header", "bearer", "none", "off"]).optional(),
  oauth: OAuthSettings,

  protocol: choice(["auto", "stateless", "legacy"]).default("auto"),
  timeout: amount.default(300),
  max_timeout: amount.default(3600),
  connect_timeout: amount.default(60),
  keepalive_interval: amount.transform((seconds) => seconds && Math.max(5, seconds)).default(180),
  supports_parallel_tool_calls: flag.optional(),
  trust: trust.optional(),
  tools: section({
    include: textList.optional(),
    exclude: textList.default([]),
    resources: flag.default(true),
    prompts: flag.default(true),
  }),
  sampling: section({
    enabled: flag.default(false),
    model: text.optional(),
    max_tokens_cap: amount.default(4096),
    timeout: amount.default(30),
    max_rpm: amount.default(10),
    allowed_models: textList.default([]),
  }),
  elicitation: section({ enabled: flag.default(true), timeout: amount.default(300) }),
};

/** `url` makes an HTTP server, and else `command` a stdio one. An entry with neither fails when it is connected. */
export const McpServerSettings = section(mcpServerKeys);
export type McpServerSettings = z.output<typeof McpServerSettings>;

export const mcpKeys = {
  mcp_servers: mapOf(McpServerSettings),
  mcp_discovery_timeout: amount.optional(),
  tools: section({
    tool_search: z
      .preprocess(
        (value) => (isObject(value) ? value : { enabled: value }),
        section({
          enabled: choice(["auto", "on", "off"], "on").default("auto"),
          threshold_tokens: amount.default(8000),
        }),
      )
      .prefault({}),
  }),
};
