// Preloaded into Talaria as its only resolver. Every name that it knows is on loopback, and no other is looked up.
import dns from "node:dns";
import { syncBuiltinESMExports } from "node:module";
import { isIP } from "node:net";
import { callbackify } from "node:util";

/** Each lookup of a name takes its next answer, and the last one stays. */
const ANSWERS = {
  localhost: [["127.0.0.1"]],
  chrome: [["127.0.0.1"]],
  "site.test": [["127.0.0.1"]],
  "www.site.test": [["127.0.0.1"]],
  "other.test": [["127.0.0.1"]],
  "split.test": [["127.0.0.1"]],
  "mixed.test": [["127.0.0.1", "127.0.0.2"]],
  "shifting.test": [["127.0.0.1"], ["127.0.0.2"]],
};

async function lookup(name) {
  const answers = isIP(name) ? [[name]] : ANSWERS[name];
  if (!answers) throw Object.assign(new Error(`getaddrinfo ENOTFOUND ${name}`), { code: "ENOTFOUND" });
  return (answers.length > 1 ? answers.shift() : answers[0]).map((address) => ({ address, family: isIP(address) }));
}

dns.promises.lookup = lookup;
dns.lookup = (name, options, callback = options) =>
  callbackify(lookup)(name, (error, all) =>
    error || options.all ? callback(error, all) : callback(null, all[0].address, all[0].family),
  );
syncBuiltinESMExports();
