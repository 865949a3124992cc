// Decisions only: nothing here opens a socket or looks a name up.
import { expect, test } from "vitest";
import { kindOfAddress, refusalOfAddress, refusalOfName } from "../../src/http/reach.ts";

const KINDS = {
  public:
    "8.8.8.8 172.15.255.255 172.32.0.0 100.63.255.255 100.128.0.0 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::808:808",
  private: `0.0.0.0 0.1.2.3 127.0.0.1 127.255.0.9 10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 198.18.0.1
    224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fc00::1 fd12::1 fec0::1 ff02::1 ::ffff:127.0.0.1 ::ffff:a00:1 ::7f00:1
    64:ff9b::a00:1 64:ff9b:1::1 2002:c0a8:101:: 2001::1 2001:db8::1`,
  metadata: `169.254.169.254 169.254.170.2 100.100.100.200 168.63.129.16 fd00:ec2::254 fd00:0ec2:0:0:0:0:0:0254
    fe80::1%eth0 ::ffff:169.254.169.254 ::ffff:a9fe:a9fe 64:ff9b::a9fe:a9fe 2002:a9fe:a9fe::`,
};
const reach = (changes) => ({ allowsPrivate: false, privateHosts: [], blockedDomains: [], ...changes });

test.each(Object.entries(KINDS))("%s addresses are known in every spelling", (kind, addresses) => {
  for (const address of addresses.split(/\s+/)) expect(kindOfAddress(address), address).toBe(kind);
});

test.each([
  ["http://wiki.lan:81/", "10.0.0.5", "Wiki.lan", true],
  ["http://wiki.lan./", "10.0.0.5", "wiki.lan:80", true],
  ["https://wiki.lan/", "10.0.0.5", "wiki.lan:443", true],
  ["https://wiki.lan/", "10.0.0.5", "10.0.0.5", true],
  ["http://[fd00::5]:81/", "fd00::5", "[fd00:0::5]:81", true],
  ["https://wiki.lan/", "10.0.0.5", "wiki.lan:80", false],
  ["http://a.wiki.lan/", "10.0.0.5", "wiki.lan", false],
  ["http://wiki.lan@nas.lan/", "10.0.0.6", "wiki.lan", false],
  ["http://wiki.lan/", "10.0.0.5", "", false],
])("%s at %s, with %j listed, is allowed: %s", (url, address, entry, isAllowed) => {
  expect(refusalOfAddress(new URL(url), address, reach({ privateHosts: [entry] })) === undefined).toBe(isAllowed);
});

test("no setting opens a metadata service", () => {
  const open = reach({ allowsPrivate: true, privateHosts: ["wiki.lan", "169.254.169.254"] });
  expect(refusalOfAddress(new URL("http://wiki.lan"), "10.0.0.5", open)).toBeUndefined();
  expect(refusalOfAddress(new URL("http://wiki.lan"), "169.254.169.254", open)).toContain("never opened");
  expect(refusalOfName(new URL("http://METADATA.google.internal./"), open)).toContain("never opened");
});

test("a blocked domain covers its subdomains, and no name that only ends alike", () => {
  const blocking = reach({ blockedDomains: ["bank.example"] });
  expect(refusalOfName(new URL("https://my.bank.example./"), blocking)).toContain("blocked");
  expect(refusalOfName(new URL("https://databank.example/"), blocking)).toBeUndefined();
});
