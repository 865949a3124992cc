// oCIS, as far as reading goes: the drives of the Libre Graph API, two to a page, and WebDAV under /dav/spaces.
import { hash } from "node:crypto";
import { serveHttp } from "../support/http.ts";

const PAGE = 2;

/**
 * A space is `{name, driveType, files: {path: content}, isDisabled}`. `faults` maps `space name/path` to a status, or
 * to a function that answers in its place. `requests` collects `METHOD space name/path`.
 */
export async function startOcis(spaces, { username = "marie", password = "an-app-token-of-marie" } = {}) {
  const fake = { spaces, username, password, faults: {}, requests: [] };
  const login = () => `Basic ${btoa(`${username}:${fake.password}`)}`;
  const idOf = (space) => `storage-users-1$${hash("md5", space.id ?? space.name)}`;

  function drives(url, response) {
    const skip = Number(url.searchParams.get("$skip"));
    const value = spaces.slice(skip, skip + PAGE).map((space) => ({
      id: idOf(space),
      name: space.name,
      driveType: space.driveType ?? "project",
      driveAlias: `${space.driveType ?? "project"}/${space.name.toLowerCase()}`,
      root: { webDavUrl: `${fake.url}/dav/spaces/${idOf(space)}`, deleted: space.isDisabled && { state: "trashed" } },
    }));
    const next = skip + PAGE < spaces.length ? `${fake.url}${url.pathname}?$skip=${skip + PAGE}` : undefined;
    response.writeHead(200, { "content-type": "application/json" });
    response.end(JSON.stringify({ value, "@odata.nextLink": next }));
  }

  function describe(space, path) {
    const content = space.files[path];
    const href = `/dav/spaces/${idOf(space)}/${path.split("/").map(encodeURIComponent).join("/")}`;
    const part = (status, props) =>
      `<d:propstat><d:prop>${props}</d:prop><d:status>HTTP/1.1 ${status}</d:status></d:propstat>`;
    const parts =
      content === undefined
        ? part("200 OK", "<d:resourcetype><d:collection/></d:resourcetype>") +
          part("404 Not Found", "<d:getcontentlength/>")
        : part(
            fake.faults[`${space.name}/${path}`] === 425 ? "425 TOO EARLY" : "200 OK",
            `<d:resourcetype/><d:getetag>&#34;${hash("md5", content)}&#34;</d:getetag><d:getcontentlength>${Buffer.byteLength(content)}</d:getcontentlength><d:getlastmodified>Tue, 01 Dec 2026 10:00:00 GMT</d:getlastmodified>`,
          );
    return `<d:response><d:href>${href}</d:href>${parts}</d:response>`;
  }

  function listing(space, folder) {
    const prefix = folder && `${folder}/`;
    const inside = Object.keys(space.files).filter((path) => path.startsWith(prefix));
    if (folder && inside.length === 0) return undefined;
    const children = new Set(inside.map((path) => prefix + path.slice(prefix.length).match(/^[^/]+\/?/)[0]));
    const responses = [prefix, ...children].map((path) => describe(space, path));
    return `<?xml version="1.0"?><d:multistatus xmlns:d="DAV:">${responses.join("")}</d:multistatus>`;
  }

  const http = await serveHttp((request, response) => {
    const answer = (status, body) => void response.writeHead(status).end(body);
    const url = new URL(request.url, fake.url);
    if (request.headers.authorization !== login()) return answer(401);
    if (url.pathname === "/graph/v1.0/me/drives") return drives(url, response);
    const [, id, path] = decodeURIComponent(url.pathname).match(/^\/dav\/spaces\/([^/]+)\/?(.*?)\/?$/) ?? [];
    const space = spaces.find((each) => idOf(each) === id && !each.isDisabled);
    if (!space) return answer(id ? 404 : 405);
    fake.requests.push(`${request.method} ${space.name}/${path}`);
    const fault = fake.faults[`${space.name}/${path}`];
    if (typeof fault === "function") return fault(response, listing(space, path));
    if (fault) return answer(fault);
    if (request.method === "GET") return answer(path in space.files ? 200 : 404, space.files[path]);
    if (request.method !== "PROPFIND" || request.headers.depth !== "1") return answer(400);
    const body = listing(space, path);
    answer(body ? 207 : 404, body);
  });
  const firstPage = async () =>
    (await fetch(`${http.url}/graph/v1.0/me/drives`, { headers: { authorization: login() } })).json();
  return Object.assign(fake, { url: http.url, close: http.close, drives: firstPage });
}
