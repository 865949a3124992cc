// A child that is spawned `detached` leads a process group, so that whatever it starts can be ended with it.
import { sleep } from "../../runtime/time.ts";

const INHERITED = /^(PATH|HOME|USER|LANG|LC_ALL|TERM|SHELL|TMPDIR|XDG_\w+)$/;
const GRACE_MS = 1000;
const CHECK_MS = 20;

const groups = new Set<number>();

// The last resort, when we leave without closing: after an uncaught error, say.
process.on("exit", () => groups.forEach((leader) => signalGroup(leader, "SIGKILL")));

/** All that a child inherits. It holds no token or key. */
export function baseEnvironment(): Record<string, string | undefined> {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.test(name)));
}

export function adoptGroup(leader: number): void {
  groups.add(leader);
}

/** Sends TERM to the group, then KILL to whatever remains of it. */
export async function endGroup(leader: number): Promise<void> {
  let isAlive = signalGroup(leader, "SIGTERM");
  for (let waited = 0; isAlive && waited < GRACE_MS; waited += CHECK_MS) {
    await sleep(CHECK_MS);
    isAlive = signalGroup(leader, 0);
  }
  if (isAlive) signalGroup(leader, "SIGKILL");
  groups.delete(leader);
}

/** False if no process of the group is left. */
function signalGroup(leader: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-leader, signal);
  } catch {
    return false;
  }
}
