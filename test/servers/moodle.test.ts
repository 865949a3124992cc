import { expect, onTestFinished, test } from "vitest";
import { DOCX } from "../../src/readable/readable.ts";
import { docxOf, paragraph, pdfOf } from "../fakes/documents.ts";
import { serveJson } from "../fakes/json-service.ts";
import { MOODLE, startMoodle } from "../fakes/moodle.ts";
import { startServer } from "../support/servers.ts";

const { token, username, password } = MOODLE;

async function start(settings = { token }, options = {}) {
  const site = await startMoodle(options);
  onTestFinished(site.close);
  return [await startServer("moodle", { url: `${site.url}/my/`, zone: "Europe/Paris", ...settings }), site];
}

test("gives a student's courses, work, grades and news as plain text", async () => {
  const [moodle] = await start();
  const { tools } = await moodle.client.listTools();
  expect(tools.filter(({ annotations }) => !annotations.readOnlyHint)).toEqual([]);
  expect((await moodle.call("courses")).courses).toEqual([
    { id: 4, name: "Algebra & Logic", code: "ALG", progress_percent: 33 },
    { id: 7, name: "Physics", code: "PHY", ends: "2027-03-01T09:00:00+01:00" },
  ]);
  expect((await moodle.call("contents", { course_id: 4 })).sections).toMatchObject([
    {
      summary: "Groups",
      items: [{ name: "Lectures" }, { files: [{ link: "https://wiki.example/" }] }, { assignment_id: 31 }],
    },
  ]);
  expect((await moodle.failure("contents", { course_id: 99 })).code).toBe("forbidden");

  expect((await moodle.call("assignments", { course_id: 4 })).assignments).toMatchObject([
    { id: 34, status: "locked" },
    { id: 33, status: "not submitted" },
    { id: 32, status: "draft", extended_to: "2027-03-01T11:00:00+01:00" },
    {
      id: 31,
      status: "submitted",
      submitted: "2027-03-01T08:59:00+01:00",
      grade: expect.stringMatching(/^15.00\s\/\s20/),
      feedback: "Good",
    },
  ]);
  const one = await moodle.call("assignments", { course_id: 4, assignment_id: 33 });
  expect(one.assignments).toMatchObject([{ instructions: "Prove it." }]);
  expect((await moodle.call("assignments", { course_id: 99 })).warnings).toEqual(["User is not enrolled"]);

  expect((await moodle.call("grades")).grades).toMatchObject([
    { course: "Algebra & Logic", grade: "75.00" },
    { grade: null },
  ]);
  expect((await moodle.call("grades", { course_id: 4 })).grades).toEqual([
    { name: "Sheet 1", grade: "0.00", out_of: 20, feedback: "Late" },
    { name: "course total", grade: null, out_of: 100 },
  ]);
  expect((await moodle.call("announcements", { limit: 2 })).announcements).toMatchObject([
    { subject: "Room change", text: "See **room 2**" },
    { subject: "Lab", course: "Physics" },
  ]);
  const latest = await moodle.call("announcements", { course_id: 4, limit: 1 });
  expect(latest.announcements).toMatchObject([{ subject: "Room change" }]);
});

test("follows the pages of deadlines and notifications", async () => {
  const [moodle] = await start();
  const { deadlines } = await moodle.call("deadlines", { from: "2027-03-01" });
  expect(deadlines.map(({ name }) => name)).toEqual(Array.from({ length: 60 }, (_, index) => `Sheet ${index} is due`));
  expect((await moodle.call("deadlines", { from: "2027-03-01", to: "2027-03-01T10:30" })).deadlines).toHaveLength(2);
  expect(await moodle.call("notifications", { limit: 2 })).toMatchObject({ unread: 1, next_offset: 2 });
  const rest = await moodle.call("notifications", { limit: 2, offset: 2 });
  expect([rest.notifications[0].subject, rest.next_offset]).toEqual(["Notice 2", undefined]);
});

test("reads a course's files in pages, and sends its token to no other address", async () => {
  const long = "0123456789".repeat(2000);
  const files = {
    "notes.txt": ["text/plain", long],
    "index.html": ["text/html", "<html><body><h1>Rings</h1></body></html>"],
    "photo.png": ["image/png", Buffer.from([137, 80, 78, 71, 0, 0])],
    "slides.pdf": ["application/pdf", pdfOf("Fields")],
    "sheet.docx": [DOCX, docxOf(paragraph("Ideals"))],
  };
  const [moodle, site] = await start({ token }, { files });
  const { sections } = await moodle.call("contents", { course_id: 4, query: "lectures" });
  const [notes, page, photo, slides, sheet] = sections[0].items[0].files.map(({ url }) => url);
  const first = await moodle.call("read_file", { url: notes });
  const second = await moodle.call("read_file", { url: notes, offset: first.next_offset });
  expect(first.text + second.text).toBe(long);
  expect(await moodle.call("read_file", { url: page.replace("/webservice", "") })).toEqual({ text: "# Rings" });
  expect((await moodle.call("read_file", { url: slides })).text).toContain("Fields");
  expect((await moodle.call("read_file", { url: sheet })).text).toContain("Ideals");
  expect((await moodle.failure("read_file", { url: photo })).code).toBe("unreadable");

  const store = await serveJson(() => [200, "From the store", { "content-type": "text/plain" }]);
  onTestFinished(store.close);
  const asked = site.requests.length;
  for (const url of [
    `${store.url}/moodle/webservice/pluginfile.php/1/a`,
    `${site.url}/webservice/pluginfile.php/../rest/server.php`,
  ]) {
    expect((await moodle.failure("read_file", { url })).code).toBe("invalid_arguments");
  }
  expect([site.requests.length, store.requests.length]).toEqual([asked, 0]);
  site.failNext(302, "", { location: `${store.url}/object` });
  expect((await moodle.call("read_file", { url: notes })).text).toBe("From the store");
  expect(JSON.stringify(store.requests)).not.toContain(token);

  site.tokens.clear();
  expect((await moodle.failure("read_file", { url: notes })).code).toBe("login_required");
});

test("logs in with a password, and again when its token is revoked", async () => {
  const [moodle, site] = await start({ username, password });
  await moodle.call("courses");
  site.tokens.clear();
  expect((await moodle.call("courses")).courses).toHaveLength(2);
  expect(site.requests.filter(({ path }) => path.endsWith("token.php"))).toHaveLength(2);
  site.failNext(200, "<html>Maintenance</html>");
  expect((await moodle.failure("courses")).message).toContain("did not answer with JSON");
});

test("takes the link that single sign-on ends at as its token", async () => {
  const [moodle] = await start({ token: `moodlemobile://token=${btoa(`signature:::${token}:::private`)}` });
  expect((await moodle.call("courses")).courses).toHaveLength(2);
});
