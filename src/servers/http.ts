// One server over HTTP, at /mcp, behind one bearer token.
import { ANSWERED, listen, type ListenOptions } from "../http/listen.ts";
import { RPC } from "../mcp/rpc-error.ts";
import type { Service } from "../mcp/service.ts";
import { HttpServing } from "../mcp/serving/http.ts";
import type { Publisher } from "../mcp/serving/messages.ts";
import { digest } from "../runtime/digest.ts";

export async function serveHttp(
  publisher: Publisher,
  service: Service,
  token: string,
  options: ListenOptions,
): Promise<{ url: string; close(): Promise<void> }> {
  const serving = new HttpServing(publisher);
  const listener = await listen(options, publisher.runtime.log);
  // Comparing digests tells nothing about the token, however long it takes.
  const expected = digest(token);

  listener.app.on("ALL", ["/mcp", "/mcp/"], async (c) => {
    const given = /^Bearer +(.+)$/i.exec(c.req.header("authorization") ?? "")?.[1] ?? "";
    if (digest(given) !== expected) {
      const error = { code: RPC.refused, message: "This server needs its bearer token." };
      return c.json({ jsonrpc: "2.0", id: null, error }, 401, { "www-authenticate": "Bearer" });
    }
    await serving.handle(c.env.incoming, c.env.outgoing, { caller: "token", service });
    return ANSWERED;
  });
  listener.serve();

  return {
    url: listener.url,
    async close() {
      await serving.close();
      await listener.close();
    },
  };
}
