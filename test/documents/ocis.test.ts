import { expect, onTestFinished, test } from "vitest";
import { startOcis } from "../fakes/ocis.ts";
import { startDocuments } from "../support/documents.ts";
import { startServer } from "../support/servers.ts";

async function ocisWith(spaces, chosen = "*") {
  const ocis = await startOcis(spaces);
  onTestFinished(ocis.close);
  return { ocis, settings: { source: ocis.url, spaces: chosen, username: ocis.username, password: ocis.password } };
}

const downloads = (ocis) => ocis.requests.splice(0).filter((request) => request.startsWith("GET"));

test("indexes the spaces of every page, and downloads only what changed", async () => {
  const files = { "Été 100%/a #1 & b.md": "apple", "b.txt": "banana", "film.mp4": "" };
  const { ocis, settings } = await ocisWith([
    { name: "Marie", driveType: "personal", files },
    { name: "Shares", driveType: "virtual", files: { "s.txt": "apple" } },
    { name: "Closed", isDisabled: true, files: { "s.txt": "apple" } },
    { name: "Lab", id: "one", files: { "x.txt": "xylophone" } },
    { name: "Lab", id: "two", files: { "x.txt": "xylophone" } },
  ]);
  const server = await startDocuments(settings);
  expect(server.first).toMatchObject({ documents: 4 });
  expect(downloads(ocis)).toHaveLength(4);
  expect((await server.call("search", { query: "apple" })).results).toMatchObject([
    { path: "Marie/Été 100%/a #1 & b.md", url: expect.stringMatching(/\/dav\/spaces\/.*100%25\/a%20%231/) },
  ]);

  files["b.txt"] = "orange";
  delete files["Été 100%/a #1 & b.md"];
  expect(await server.call("refresh")).toMatchObject({ added: 0, updated: 1, removed: 1 });
  expect(downloads(ocis)).toEqual(["GET Marie/b.txt"]);
  expect(await server.paths("apple OR banana OR orange")).toEqual(["Marie/b.txt"]);
});

test("drops the last documents of a space", async () => {
  const files = { "a.txt": "apple", "b.txt": "banana" };
  const server = await startDocuments((await ocisWith([{ name: "Lab", files }])).settings);
  for (const name of Object.keys(files)) delete files[name];
  expect(await server.call("refresh")).toMatchObject({ removed: 2, documents: 0 });
});

test("reads only the chosen spaces, and says which one is missing", async () => {
  const spaces = ["Lab", "Private"].map((name) => ({ name, files: { "a.txt": name } }));
  const { ocis, settings } = await ocisWith(spaces, "lab, Typo");
  const { first } = await startDocuments(settings);
  expect(first).toMatchObject({
    documents: 1,
    unread: [{ path: "Typo", problem: expect.stringMatching(/Lab, Private/) }],
  });
  expect(ocis.requests.join()).not.toContain("Private");
});

test("keeps what it cannot look at, and catches up afterwards", async () => {
  const files = { "sub/a.txt": "kept", "upload.txt": "kept", "failing.txt": "kept", "gone.txt": "kept" };
  const { ocis, settings } = await ocisWith([{ name: "S", files }]);
  const server = await startDocuments(settings);
  Object.assign(files, { "upload.txt": "fresh", "failing.txt": "fresh" });
  delete files["gone.txt"];
  Object.assign(ocis.faults, { "S/upload.txt": 425, "S/failing.txt": 500 });

  for (const fault of [
    403,
    (response, listing) => response.writeHead(207).end(listing.slice(0, listing.lastIndexOf("<d:response>"))),
    (response) => response.writeHead(207).end('<multistatus xmlns="DAV:"/>'),
    (response) => response.writeHead(200).end("<html>Sign in</html>"),
    (response) => response.destroy(),
  ]) {
    ocis.faults["S/sub"] = fault;
    expect(await server.call("refresh")).toMatchObject({ documents: 3, problems: 3 });
    expect((await server.paths("kept")).sort()).toEqual(["S/failing.txt", "S/sub/a.txt", "S/upload.txt"]);
  }
  ocis.faults = {};
  expect(await server.call("refresh")).toMatchObject({ updated: 2 });

  ocis.password = "another";
  expect((await server.failure("refresh")).message).toContain("app token expires");
  await ocis.close();
  expect(await server.failure("refresh")).toMatchObject({ code: "source_down" });
  expect(await server.call("search", { query: "fresh" })).toMatchObject({
    results: [{}, {}],
    stale: expect.any(String),
  });
});

test("stops asking for files once the whole source fails, but not for many bad files", async () => {
  const files = Object.fromEntries(Array.from({ length: 100 }, (_, n) => [`${n}.txt`, "text"]));
  const { ocis, settings } = await ocisWith([{ name: "S", files }]);
  for (let n = 0; n < 40; n++) ocis.faults[`S/${n}.txt`] = 500;
  const server = await startDocuments(settings);
  expect(server.first).toMatchObject({ documents: 60, problems: 40 });
  ocis.faults["S/0.txt"] = (response) => ((ocis.password = "expired"), response.writeHead(401).end());
  expect((await server.failure("refresh")).message).toContain("401");
});

test("follows no redirect and no entry that leads out of the folder", async () => {
  const { ocis, settings } = await ocisWith([
    { name: "S", files: { "in/a.txt": "a", "in/b.txt": "b", "out.txt": "o" } },
  ]);
  const { value } = await ocis.drives();
  ocis.faults["S/in/b.txt"] = (response) => response.writeHead(302, { location: "../out.txt" }).end();
  ocis.faults["S/in"] = (response, listing) => {
    const entry = listing.match(/<d:response>.*?<\/d:response>/g)[1];
    const strays = ["../out.txt", "%2E%2E/out.txt", "..%2Fout.txt"].map((name) => entry.replace("a.txt", name));
    response.writeHead(207).end(listing.replace(entry, () => entry + strays.join("")));
  };
  const { first } = await startDocuments({ ...settings, spaces: "", source: `${value[0].root.webDavUrl}/in` });
  expect(first).toMatchObject({ documents: 1, unread: [{ path: "b.txt" }] });
  expect(ocis.requests.join()).not.toContain("out.txt");
});

test("answers while indexing goes on and says so, as does a second process; a stopped run is taken up again", async () => {
  const { ocis, settings } = await ocisWith([{ name: "S", files: { "a.txt": "early", "b.txt": "late" } }]);
  ocis.faults["S/b.txt"] = () => {};
  const server = await startServer("documents", settings);
  await expect
    .poll(() => server.call("search", { query: "early" }))
    .toMatchObject({ results: [{ path: "S/a.txt" }], indexing: expect.stringContaining("Reading files") });

  const second = await startServer("documents", settings, { home: server.home });
  expect(await second.call("search", { query: "early" })).toMatchObject({
    results: [{ path: "S/a.txt" }],
    indexing: expect.stringContaining("Another process"),
  });
  await server.client.close();
  ocis.faults = {};
  await expect.poll(() => second.call("search", { query: "late" })).toEqual({ results: [expect.anything()] });
  expect(downloads(ocis).filter((request) => request.includes("a.txt"))).toHaveLength(1);
});
