// A Moodle site under a sub-path. Like a real one it fails with HTTP 200, and refuses arguments that it does not know.
import { serveJson } from "./json-service.ts";

export const MOODLE = { token: "0123456789abcdef0123456789abcdef", username: "ada", password: "analytical engine" };

/** 2027-03-01T08:00:00Z. There is a deadline each hour from then, 60 in all. */
const MARCH = 1_803_888_000;
const failure = (errorcode, message) => ({ exception: "moodle_exception", errorcode, message });
const INVALID = failure("invalidparameter", "Invalid parameter value detected");
const NO_ACCESS = failure("requireloginerror", "Course or activity not accessible.");
const COURSES = [
  { id: 4, shortname: "ALG", fullname: "Algebra &amp; Logic", enddate: 0, progress: 33.3 },
  { id: 7, shortname: "PHY", fullname: "Physics", enddate: MARCH, progress: null },
];
const EVENTS = Array.from({ length: 60 }, (_, index) => ({
  id: 900 - index,
  name: `Sheet ${index} is due`,
  timesort: MARCH + index * 3600,
  modulename: "assign",
  course: COURSES[0],
  action: { name: "Add submission", actionable: true },
}));
const STATUSES = {
  31: {
    lastattempt: { submission: { status: "submitted", timemodified: MARCH - 60 }, extensionduedate: null },
    feedback: {
      gradefordisplay: "15.00&nbsp;/&nbsp;20.00",
      plugins: [{ editorfields: [{ text: "<p>Good</p>" }] }, {}],
    },
  },
  32: { lastattempt: { submission: { status: "draft", timemodified: MARCH }, extensionduedate: MARCH + 7200 } },
  33: { lastattempt: {} },
};

/** Each takes the arguments that it lists, and no others. */
function functionsOf(site, files) {
  const fileurl = (name) => `${site}/webservice/pluginfile.php/9/mod_resource/content/1/${name}?forcedownload=1`;
  const contents = Object.keys(files).map((filename) => ({
    type: "file",
    filename,
    filesize: 9,
    fileurl: fileurl(filename),
  }));
  const modules = [
    { id: 101, instance: 1, modname: "folder", name: "Lectures", contents },
    {
      id: 102,
      instance: 2,
      modname: "url",
      name: "Wiki",
      contents: [{ type: "url", filename: "Wiki", fileurl: "https://wiki.example/" }],
    },
    { id: 103, instance: 31, modname: "assign", name: "Sheet 1", url: `${site}/mod/assign/view.php?id=103` },
  ];
  const sections = [
    { name: "General", summary: "", modules: [] },
    { name: "Week 1", summary: "<p>Groups</p>", modules },
  ];
  const assignments = [31, 32, 33, 34].map((id) => {
    return {
      id,
      cmid: id + 72,
      name: `Sheet ${id - 30}`,
      intro: "<p>Prove it.</p>",
      duedate: MARCH + id - 31,
      cutoffdate: 0,
    };
  });
  const forums = [
    { id: 1, course: 4, type: "news" },
    { id: 2, course: 4, type: "general" },
    { id: 3, course: 7, type: "news" },
  ];
  const post = (subject, created) => ({
    subject,
    created,
    userfullname: "E. Noether",
    message: "<p>See <b>room 2</b></p>",
  });
  const posts = {
    1: [post("Pinned", MARCH - 999), post("Room change", MARCH)],
    2: [post("Chat", MARCH + 9)],
    3: [post("Lab", MARCH - 5)],
  };
  const gradeitems = [
    {
      itemname: "Sheet 1",
      itemtype: "mod",
      graderaw: 0,
      gradeformatted: "0.00",
      grademax: 20,
      feedback: "<p>Late</p>",
    },
    { itemname: null, itemtype: "course", graderaw: null, gradeformatted: "-", grademax: 100, feedback: "" },
  ];
  const notifications = [0, 1, 2].map((index) => {
    return {
      subject: `Notice ${index}`,
      smallmessage: "Graded",
      contexturl: null,
      timecreated: MARCH,
      read: index > 0,
    };
  });

  return {
    core_webservice_get_site_info: ["", () => ({ userid: 12, fullname: "Ada", downloadfiles: 1 })],
    core_enrol_get_users_courses: ["userid", ({ userid }) => (userid === 12 ? COURSES : INVALID)],
    core_course_get_contents: ["courseid", ({ courseid }) => (courseid === 4 ? sections : NO_ACCESS)],
    core_calendar_get_action_events_by_timesort: [
      "timesortfrom timesortto aftereventid limitnum",
      ({ timesortfrom, timesortto, aftereventid, limitnum = 20 }) => {
        if (limitnum < 1 || limitnum > 50) return failure("error", "Limit must be between 1 and 50 (inclusive)");
        const later = EVENTS.slice(EVENTS.findIndex(({ id }) => id === aftereventid) + 1);
        return {
          events: later.filter(({ timesort }) => timesort >= timesortfrom && timesort <= timesortto).slice(0, limitnum),
        };
      },
    ],
    mod_assign_get_assignments: [
      "courseids[0]",
      (args) => {
        if (args["courseids[0]"] === 4) return { courses: [{ id: 4, assignments }], warnings: [] };
        return { courses: [], warnings: [{ item: "course", warningcode: "2", message: "User is not enrolled" }] };
      },
    ],
    mod_assign_get_submission_status: ["assignid", ({ assignid }) => STATUSES[assignid] ?? NO_ACCESS],
    gradereport_user_get_grade_items: [
      "courseid userid",
      ({ userid }) => (userid === 12 ? { usergrades: [{ gradeitems }] } : INVALID),
    ],
    gradereport_overview_get_course_grades: [
      "userid",
      () => ({
        grades: [
          { courseid: 4, grade: "75.00", rawgrade: "75.00000" },
          { courseid: 7, grade: "-", rawgrade: null },
        ],
      }),
    ],
    mod_forum_get_forums_by_courses: [
      "courseids[0]",
      (args) => forums.filter(({ course }) => course === (args["courseids[0]"] ?? course)),
    ],
    mod_forum_get_forum_discussions: [
      "forumid sortorder page perpage",
      ({ forumid, perpage }) => ({ discussions: posts[forumid].slice(0, perpage) }),
    ],
    message_popup_get_popup_notifications: [
      "useridto newestfirst limit offset",
      ({ limit, offset }) => ({ unreadcount: 1, notifications: notifications.slice(offset, offset + limit) }),
    ],
  };
}

/** `files` maps a name to its type and content. `url` is the site's address. Clear `tokens` to revoke them. */
export async function startMoodle({ files = { "notes.txt": ["text/plain", "A group has one identity."] } } = {}) {
  const tokens = new Set([MOODLE.token]);
  const badToken = failure("invalidtoken", "Invalid token - token not found");

  function logIn({ username, password, service }) {
    if (service !== "moodle_mobile_app")
      return { error: "Web service is not available", errorcode: "servicenotavailable" };
    if (username !== MOODLE.username || password !== MOODLE.password)
      return { error: "Invalid login, please try again", errorcode: "invalidlogin" };
    tokens.add(MOODLE.token);
    return { token: MOODLE.token, privatetoken: null };
  }

  function call({ wstoken, wsfunction, moodlewsrestformat, moodlewssettingfilter: _filter, ...args }) {
    if (moodlewsrestformat !== "json") return '<?xml version="1.0" encoding="UTF-8" ?><RESPONSE/>';
    if (!tokens.has(wstoken)) return badToken;
    const [known, work] = functionsOf(url, files)[wsfunction] ?? [];
    if (!work) return failure("invalidrecord", "Can't find data record in database table external_functions.");
    if (Object.entries(args).some(([key, value]) => !known.split(" ").includes(key) || !/^\d+$/.test(value)))
      return INVALID;
    return work(Object.fromEntries(Object.entries(args).map(([key, value]) => [key, Number(value)])));
  }

  const service = await serveJson(({ path, query, headers, body }) => {
    const isForm = headers["content-type"]?.startsWith("application/x-www-form-urlencoded");
    const form = Object.fromEntries(new URLSearchParams(isForm ? body : ""));
    if (path === "/moodle/login/token.php") return [200, logIn(form)];
    if (path === "/moodle/webservice/rest/server.php") return [200, call(form)];
    if (!path.startsWith("/moodle/webservice/pluginfile.php/")) return [404, "Not Found"];
    if (!tokens.has(query.token)) return [200, { error: badToken.message, errorcode: badToken.errorcode }];
    const [type, content] = files[path.split("/").at(-1)] ?? [];
    return type ? [200, content, { "content-type": type, "content-disposition": "attachment" }] : [404, "Not Found"];
  });
  const url = `${service.url}/moodle`;
  return { ...service, url, tokens };
}
