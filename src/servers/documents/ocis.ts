// The spaces of an oCIS account, each as a folder at the top. The Graph API names them, and WebDAV reads them.
import * as z from "zod";
import { TalariaError } from "../../runtime/errors.ts";
import { parseJson } from "../../runtime/json.ts";
import type { Entry, Listing, Source } from "./source.ts";
import { request, webdavSource, type Account } from "./webdav.ts";

const MAX_PAGES = 100;

const Drive = z.object({
  id: z.string(),
  name: z.string(),
  driveType: z.string().optional(),
  driveAlias: z.string().optional(),
  root: z.object({ deleted: z.unknown().optional() }).optional(),
});
type Drive = z.output<typeof Drive>;

const Page = z.object({ value: z.array(Drive), "@odata.nextLink": z.string().optional() });

/** `chosen` holds names, aliases or ids. `*` is the personal space and every project. */
export function ocisSource(base: string, account: Account, chosen: string[]): Source {
  let spaces = new Map<string, Source>();

  async function listSpaces(signal: AbortSignal): Promise<Listing> {
    const all = (await drivesAt(base, account, signal)).filter((drive) => !drive.root?.deleted);
    const drives = all.filter((drive) => chosen.some((choice) => isChosen(drive, choice)));
    const missing = chosen.filter((choice) => !drives.some((drive) => isChosen(drive, choice)));
    const known = `The account has: ${all.map(({ name }) => name).join(", ") || "none"}.`;
    if (drives.length === 0) throw new TalariaError("source_down", `There is no space ${missing.join(", ")}. ${known}`);
    const open = ({ id }: Drive): Source => webdavSource(`${base}/dav/spaces/${id}`, account);
    spaces = new Map(drives.map((drive) => [folderOf(drive, drives), open(drive)]));
    const found = [...spaces.keys()].map((name): Entry => ({ kind: "folder", name }));
    const lost = missing.map((name): Entry => ({ kind: "unavailable", name, problem: `No such space. ${known}` }));
    // oCIS keeps its spaces and their files in one store, so a space that it lists as empty is so.
    return { entries: [...found, ...lost], identity: base };
  }

  function locate(path: string): [space: Source | undefined, inside: string] {
    const [name = "", ...rest] = path.split("/");
    return [spaces.get(name), rest.join("/")];
  }

  return {
    id: `${base} ${account.username} ${chosen.toSorted().join()}`,
    list(folder, signal) {
      const [space, inside] = locate(folder);
      return space ? space.list(inside, signal) : listSpaces(signal);
    },
    async read(path, signal) {
      const [space, inside] = locate(path);
      if (!space) throw new TalariaError("source_down", "Its space is gone.");
      return await space.read(inside, signal);
    },
    urlOf(path) {
      const [space, inside] = locate(path);
      return space?.urlOf(inside);
    },
  };
}

async function drivesAt(base: string, account: Account, signal: AbortSignal): Promise<Drive[]> {
  const first = new URL(`${base}/graph/v1.0/me/drives`);
  const drives: Drive[] = [];
  let url: URL | null = first;
  // A next page on another host is not asked for, since it would be sent the password.
  for (let pages = 0; pages < MAX_PAGES && url?.origin === first.origin; pages++) {
    const page = Page.safeParse(parseJson((await request(url, account, signal)).toString())).data;
    if (!page) break;
    drives.push(...page.value);
    if (!page["@odata.nextLink"]) return drives;
    url = URL.parse(page["@odata.nextLink"], url.href);
  }
  throw new TalariaError("source_down", `${first.host} did not answer with a whole list of spaces.`, {
    hint: "Give the address of oCIS itself, or for a WebDAV folder leave spaces unset.",
  });
}

function isChosen({ id, name, driveAlias, driveType }: Drive, choice: string): boolean {
  if (choice === "*") return driveType === "personal" || driveType === "project";
  return [id, name, driveAlias].some((label) => label?.toLowerCase() === choice.toLowerCase());
}

/** Two spaces may have one name, and a name may hold what a folder's cannot. */
function folderOf(drive: Drive, drives: Drive[]): string {
  const plain = ({ name }: Drive): string => name.replace(/^\.|\//g, "_");
  const isShared = drives.some((other) => other !== drive && plain(other) === plain(drive));
  return isShared ? `${plain(drive)} (${drive.id.slice(-8)})` : plain(drive);
}
