// A program: a bare proxy on node:http to the URL of its argument. It checks nothing and records nothing.
const { Agent, createServer, request } = process.getBuiltinModule("node:http");
const { hostname, port } = new URL(process.argv[2]);
const agent = new Agent({ keepAlive: true });

function read(stream, done) {
  const chunks = [];
  stream.on("data", (chunk) => chunks.push(chunk)).on("end", () => done(Buffer.concat(chunks)));
}

const server = createServer({ keepAliveTimeout: 600_000 }, (incoming, outgoing) => {
  const headers = { "content-type": "application/json" };
  const options = { hostname, port, agent, headers, method: incoming.method, path: incoming.url };
  const relay = (answer) =>
    read(answer, (body) => {
      outgoing.writeHead(answer.statusCode, { ...headers, "content-length": body.length }).end(body);
    });
  read(incoming, (body) => request(options, relay).end(body));
});
server.listen(0, "127.0.0.1", () => console.log(`ready at http://127.0.0.1:${server.address().port}`));
