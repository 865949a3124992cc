about: Backups, snapshots and restores of an Arkeep server
help: An API token (ark_...) can only read. To start backups and restores, give an administrator's email and password.
server: arkeep
settings:
  url: { about: the server's address, type: url, required: true }
  token: { about: an API token, secret: true, ask: true, unless: email }
  email: { about: your email, ask: true, unless: token }
  password: { about: your password, secret: true, ask: true, unless: token }
check: { tool: dashboard }
policy:
  - { match: [run_backup, restore], action: ask }
