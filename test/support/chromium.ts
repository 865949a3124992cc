// A real Chromium with a profile of its own. It can resolve only the names of the tests' sites.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished } from "vitest";
import { freePort } from "./http.ts";
import { makeFolder } from "./talaria.ts";

const FLAGS = `--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
  --disable-component-update --disable-sync --no-proxy-server --password-store=basic`.split(/\s+/);
const NAMES = "MAP split.test 127.0.0.2, MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1";

export async function startChromium(firstPage = "about:blank") {
  const port = await freePort();
  const args = [
    ...FLAGS,
    ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
    `--host-resolver-rules=${NAMES}`,
    `--remote-debugging-port=${port}`,
    `--user-data-dir=${makeFolder()}`,
  ];
  const ask = async (path, method) => await (await fetch(`http://127.0.0.1:${port}/json/${path}`, { method })).json();
  let child;
  const chromium = {
    port,
    async start() {
      child = spawn(process.env.TALARIA_TEST_CHROMIUM ?? "chromium", [...args, firstPage], { stdio: "ignore" });
      await once(child, "spawn");
      await expect.poll(() => chromium.tabs(), { timeout: 90_000, interval: 200 }).toHaveLength(1);
    },
    /** Quits as from its menu, which saves the cookies. A signal does not. */
    async quit() {
      const socket = new WebSocket(await chromium.socketUrl());
      socket.addEventListener("open", () => socket.send(JSON.stringify({ id: 1, method: "Browser.close" })));
      await once(child, "exit");
    },
    /** The URL of each open tab. */
    tabs: async () =>
      (await ask("list")).flatMap(({ type, url }) => (type === "page" ? [url] : [])).sort((a, b) => a.localeCompare(b)),
    /** Opens a tab as its owner would. */
    open: (url) => ask(`new?${url}`, "PUT"),
    socketUrl: async () => (await ask("version")).webSocketDebuggerUrl,
  };
  onTestFinished(async () => {
    if (child.kill()) await once(child, "exit");
  });
  await chromium.start();
  return chromium;
}
