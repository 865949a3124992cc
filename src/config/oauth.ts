import * as z from "zod";
import { amount, choice, flag, section, text, textList, webAddress } from "./fields.ts";

/** The `oauth:` mapping of an MCP server or of an API. */
export const OAuthSettings = section({
  flow: choice(["browser", "device", "client_credentials"]).default("browser"),
  client_id: text.optional(),
  client_secret: text.optional(),
  scope: textList.transform((scopes) => scopes.join(" ")).optional(),
  /** With `token_url`, nothing is discovered. */
  authorization_url: webAddress.optional(),
  token_url: webAddress.optional(),
  redirect_host: text.default("127.0.0.1"),
  redirect_port: amount.refine((port) => Number.isInteger(port) && port <= 65_535, "expected a port").default(0),
  redirect_uri: webAddress.optional(),
  client_name: text.default("Talaria"),
  token_endpoint_auth_method: choice(["none", "client_secret_post", "client_secret_basic"]).optional(),
  application_type: choice(["native", "web"]).optional(),
  cimd: flag.default(true),
  client_metadata_url: webAddress
    .refine((url) => /^https:\/\/[^/]+\/./i.test(url), "expected an https URL with a path")
    .optional(),
  /** Seconds that a login waits for the person. */
  timeout: amount.default(300),
  user_agent: text.optional(),
});
export type OAuthSettings = z.output<typeof OAuthSettings>;
