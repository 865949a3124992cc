// A hub whose owner has a password, with one integration in two toolkits.
import { onTestFinished } from "vitest";
import { startFixtures } from "../fakes/fixtures/index.ts";
import { OWNER_PASSWORD } from "./browser.ts";
import { startHub } from "./hub.ts";
import { run } from "./talaria.ts";

export async function startOwnedHub({ action = "allow", password = OWNER_PASSWORD, ...options } = {}) {
  const upstream = await startFixtures();
  onTestFinished(upstream.close);
  const file = {
    integrations: { demo: { url: upstream.url } },
    policies: [{ match: "demo.*", action }],
    toolkits: { hermes: { include: ["demo.echo"], mode: "direct" }, other: { include: ["demo.echo"], mode: "direct" } },
  };
  const hub = await startHub(file, options);
  if (password) await run(hub.home, ["hub", "password"], { input: `${password}\n` });
  return Object.assign(hub, { file });
}
