// Preloaded into a gateway, as a faulty library. The first SIGUSR2 rejects a promise, and the second throws.
import { readFileSync } from "node:fs";
import { parseEnv } from "node:util";

const { API_SERVER_KEY: key } = parseEnv(readFileSync(".env", "utf8"));
let signals = 0;
process.on("SIGUSR2", () => {
  if (++signals > 1) throw new Error(`Thrown with ${key}`);
  void Promise.reject(new Error(`Rejected with ${key}`));
});
