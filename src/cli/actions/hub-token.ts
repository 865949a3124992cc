import { TalariaError } from "../../runtime/errors.ts";
import { print, printJson, printTable, say, shownTime } from "../output.ts";
import { withHub } from "../with-hub.ts";

export const create = withHub(async (hub, command) => {
  const options = command.opts<{ toolkit: string; name?: string; expires?: number }>();
  const toolkit = hub.toolkit(options.toolkit).name;
  const expiresAt = options.expires && hub.runtime.now() + options.expires;
  print(await hub.tokens.issue({ toolkit, name: options.name ?? `token for ${toolkit}`, expiresAt }));
});

export const list = withHub(async (hub, command) => {
  const tokens = await hub.tokens.list();
  if (command.opts().json) return printJson(tokens);
  if (tokens.length === 0) return say("There is no token. Make one with: talaria hub token create --toolkit NAME");
  printTable(
    ["ID", "NAME", "TOOLKIT", "CREATED", "EXPIRES"],
    tokens.map(({ id, name, toolkit, createdAt, expiresAt }) => [
      id,
      name,
      toolkit,
      shownTime(createdAt),
      expiresAt === undefined ? "never" : shownTime(expiresAt),
    ]),
  );
});

export const revoke = withHub(async (hub, command) => {
  const [given] = command.processedArgs as [string];
  const token = (await hub.tokens.revoke({ id: given }))[0] ?? (await hub.tokens.revoke({ secret: given }))[0];
  if (!token) {
    throw new TalariaError("token_not_found", "There is no such token.", {
      hint: "List them with: talaria hub token list",
    });
  }
  say(`Revoked ${token.id} (${token.name}).`);
});
