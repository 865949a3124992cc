import { checkSecretName, listSecrets, removeSecret, setSecret } from "../../hub/admin/secrets.ts";
import { readSecret } from "../arguments.ts";
import { printJson, printTable, say, shownTime } from "../output.ts";
import { withHub } from "../with-hub.ts";

export const list = withHub(async (hub, command) => {
  const secrets = await listSecrets(hub);
  if (command.opts().json) return printJson(secrets);
  if (secrets.length === 0) return say("There is no secret.");
  printTable(
    ["NAME", "SET", "USED BY"],
    secrets.map(({ name, updatedAt, usedBy }) => [
      name,
      updatedAt ? shownTime(updatedAt) : "missing",
      usedBy.join(", "),
    ]),
  );
});

export const set = withHub(async (hub, command) => {
  const [name, given] = command.processedArgs as [string, string?];
  checkSecretName(name);
  const value = (given ?? (await readSecret(`The value of ${name}`))).trim();
  const indexed = await setSecret(hub, name, value);
  say(`Stored ${name}.`);
  if (hub.runtime.secrets.mask(value) === value)
    say("warning: it is too short to be masked if an upstream repeats it.");
  for (const { name: user, failure, tools } of indexed) {
    say(failure ? `warning: ${user}: ${failure.message}` : `${user} is ready, with ${tools} tools.`);
  }
});

export const remove = withHub(async (hub, command) => {
  const [name] = command.processedArgs as [string];
  const users = await removeSecret(hub, name);
  say(`Removed ${name}.${users.length > 0 ? ` It is still needed by ${users.join(", ")}.` : ""}`);
});

export const rotate = withHub(async (hub) => {
  say(`The vault has a new key. Values encrypted again: ${await hub.vault.rotate()}.`);
});
