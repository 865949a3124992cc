about: Courses, deadlines, grades and files from a Moodle site
help: Give the key of the mobile web service, from Preferences > Security keys, or else your user name and password.
server: moodle
settings:
  url: { about: the site's address, type: url, required: true }
  token: { about: the key of the mobile web service, secret: true, ask: true, unless: username }
  username: { about: your user name, ask: true, unless: token }
  password: { about: your password, secret: true, ask: true, unless: token }
  zone: { about: "the time zone of results, if not config.yaml's or this machine's" }
check: { tool: courses }
