// Where a URL may lead when it was chosen by the model, a page or a stranger. These are decisions only: nothing is sent.
import ipaddr from "ipaddr.js";

export interface Reach {
  /** Every private address is allowed. */
  allowsPrivate: boolean;
  /** Names and addresses, each with or without a port, that are allowed though private. */
  privateHosts: string[];
  /** Refused, with their subdomains. */
  blockedDomains: string[];
}

const METADATA_NAMES = ["metadata.google.internal", "metadata.goog"];
/** Those outside the link-local range: AWS and Google over IPv6, Alibaba, Azure's wire server and Oracle's older one. */
const METADATA_ADDRESSES = new Set([
  "fd00:ec2::254",
  "fd00:ec2::23",
  "fd20:ce::254",
  "100.100.100.200",
  "168.63.129.16",
  "192.0.0.192",
]);
const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");
/** IPv6 ranges that lead to an IPv4 address, and the byte at which it starts: mapped, NAT64 and 6to4. */
const CARRIERS = Object.entries({ "::ffff:0:0/96": 12, "64:ff9b::/96": 12, "2002::/16": 2 }).map(([range, start]) => ({
  range: ipaddr.parseCIDR(range),
  start,
}));

export function kindOfAddress(text: string): "public" | "private" | "metadata" {
  const address = ipaddr.parse(text.replace(/%.*/, ""));
  const range = address.range();
  if (range === "linkLocal" || METADATA_ADDRESSES.has(address.toString())) return "metadata";
  if (address.kind() === "ipv6") {
    const start = CARRIERS.find((carrier) => address.match(carrier.range))?.start;
    if (start)
      return kindOfAddress(
        address
          .toByteArray()
          .slice(start, start + 4)
          .join("."),
      );
    if (!address.match(GLOBAL_IPV6)) return "private";
  }
  return range === "unicast" ? "public" : "private";
}

/** Why a URL may not be opened whatever its host resolves to, if there is a reason. */
export function refusalOfName(url: URL, { blockedDomains }: Reach): string | undefined {
  const host = hostOf(url);
  const isUnder = (domain: string): boolean => host === domain || host.endsWith(`.${domain}`);
  if (METADATA_NAMES.some(isUnder)) return `${host} is a cloud metadata service, which is never opened.`;
  return blockedDomains.some(isUnder) ? `The owner has blocked ${host}.` : undefined;
}

/** Why a URL may not be opened at this address of its host, if there is a reason. */
export function refusalOfAddress(url: URL, address: string, reach: Reach): string | undefined {
  const kind = kindOfAddress(address);
  if (kind === "metadata") return `${url.host} is a link-local or cloud metadata address, which is never opened.`;
  if (kind === "public" || reach.allowsPrivate) return undefined;
  const port = url.port || (["https:", "wss:"].includes(url.protocol) ? "443" : "80");
  const isListed = reach.privateHosts.some((entry) => {
    const listed = URL.parse(`http://${entry}`);
    const listedPort = /:(\d+)$/.exec(entry)?.[1] ?? port;
    return listed && [hostOf(url), address].includes(hostOf(listed)) && listedPort === port;
  });
  if (isListed) return undefined;
  return `${url.host} is a private address. Only the owner can allow it, in security.allowed_private_hosts.`;
}

/** Without an IPv6 address's brackets, or a name's final dot. */
export function hostOf({ hostname }: URL): string {
  return hostname.replace(/^\[|[\].]$/g, "");
}
