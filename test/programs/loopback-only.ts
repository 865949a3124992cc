// Preloaded into a server that has no option for its address, so that it listens on loopback.
import { Server } from "node:net";

const listen = Reflect.get(Server.prototype, "listen");
Server.prototype.listen = function (port, callback) {
  return listen.call(this, Number(port), "127.0.0.1", callback);
};
