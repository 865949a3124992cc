// A private certificate authority, so that tests of TLS need no openssl and no file that expires.
import { generateKeyPairSync, randomBytes, sign, X509Certificate } from "node:crypto";

const DAY = 86_400_000;

function der(tag, ...parts) {
  const body = Buffer.concat(parts);
  const { length } = body;
  const size = length < 128 ? [length] : length < 256 ? [0x81, length] : [0x82, length >> 8, length & 255];
  return Buffer.concat([Buffer.from([tag, ...size]), body]);
}

const bytes = (hex) => Buffer.from(hex, "hex");
const sequence = (...parts) => der(0x30, ...parts);
const oid = (hex) => der(0x06, bytes(hex));
const commonName = (name) => sequence(der(0x31, sequence(oid("550403"), der(0x0c, Buffer.from(name)))));
const inDays = (days) =>
  der(0x17, Buffer.from(`${new Date(Date.now() + days * DAY).toISOString().replace(/\D/g, "").slice(2, 14)}Z`));

const ECDSA_SHA256 = sequence(oid("2a8648ce3d040302"));
const IS_AUTHORITY = sequence(oid("551d13"), der(0x04, sequence(der(0x01, bytes("ff")))));
const IS_LOOPBACK = sequence(oid("551d11"), der(0x04, sequence(der(0x87, bytes("7f000001")))));

function certify(name, extension, days, issuer) {
  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const signed = sequence(
    der(0xa0, der(0x02, bytes("02"))),
    der(0x02, bytes("01"), randomBytes(8)),
    ECDSA_SHA256,
    commonName(issuer?.name ?? name),
    sequence(inDays(-30), inDays(days)),
    commonName(name),
    publicKey.export({ type: "spki", format: "der" }),
    der(0xa3, sequence(extension)),
  );
  const signature = der(0x03, bytes("00"), sign("sha256", signed, issuer?.privateKey ?? privateKey));
  return { name, privateKey, cert: new X509Certificate(sequence(signed, ECDSA_SHA256, signature)).toString() };
}

/** `issue` makes a PEM certificate and key for 127.0.0.1. With negative `days` it has already expired. */
export function makeAuthority(name = "Test CA") {
  const authority = certify(name, IS_AUTHORITY, 30);
  return {
    cert: authority.cert,
    issue(subject, { days = 30, passphrase } = {}) {
      const { cert, privateKey } = certify(subject, IS_LOOPBACK, days, authority);
      const encryption = passphrase && { cipher: "aes-256-cbc", passphrase };
      return { cert, key: privateKey.export({ type: "pkcs8", format: "pem", ...encryption }) };
    },
  };
}
