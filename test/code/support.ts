import { onTestFinished } from "vitest";
import { startErrands } from "../fakes/errands.ts";
import { startHub } from "../support/hub.ts";

/** A hub in code mode before the errands server: `look` is read-only, `send` is allowed and `erase` asks. */
export async function startScripting({ toolkit = {}, integrations = {}, policies = [], env } = {}) {
  const errands = await startErrands();
  onTestFinished(errands.close);
  const file = {
    integrations: { errands: { url: errands.url }, ...integrations },
    policies: [...policies, { match: "errands.send", action: "allow" }],
    toolkits: { default: { include: ["*"], mode: "code", ...toolkit } },
  };
  const rig = {
    errands,
    hub: await startHub(file, { env }),
    /** What reached the errands server, as `tool text`. */
    made: () => errands.calls.map(({ name, text }) => `${name} ${text}`),
    /** A new connection of the same caller, unless it is given another `token`. */
    connect: async (options) => scripting(await rig.hub.connect("default", { token, ...options })),
    async crashAndRestart() {
      await rig.hub.stop("SIGKILL");
      rig.hub = await startHub(file, { env, home: rig.hub.home });
    },
  };
  const token = await rig.hub.token();
  return rig;
}

/** `execute` and `resume` give the structured result, with the whole one as `reply`. */
function scripting(client) {
  async function call(name, args, options) {
    const reply = await client.callTool({ name, arguments: args }, options);
    return Object.defineProperty({ ...reply.structuredContent }, "reply", { value: reply });
  }
  return Object.assign(client, {
    execute: (code, options) => call("execute", { code }, options),
    resume: (executionId, action, content) => call("resume", { executionId, action, content }),
  });
}
