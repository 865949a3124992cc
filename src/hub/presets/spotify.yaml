about: Spotify's catalogue, your library and your player
help: >-
  Create an app at https://developer.spotify.com/dashboard, with the redirect URI http://127.0.0.1:4789/callback.
  Its owner needs Premium, and a login lasts six months.
settings:
  client_id: { about: your app's client id, required: true }
  client_secret: { about: "its secret, which a login does not need", secret: true }
  port: { about: the port of the redirect URI, default: 4789 }
  url: { about: the API's address, type: url, default: "https://api.spotify.com/v1" }
  accounts_url: { about: the login service's address, type: url, default: "https://accounts.spotify.com" }
  spec:
    about: its OpenAPI description
    type: location
    default: https://developer.spotify.com/reference/web-api/open-api-schema.yaml
integration:
  openapi: "{{spec}}"
  base_url: "{{url}}"
  deprecated: false
  auth: oauth
  oauth:
    client_id: "{{client_id}}"
    client_secret: "{{client_secret}}"
    authorization_url: "{{accounts_url}}/authorize"
    token_url: "{{accounts_url}}/api/token"
    redirect_port: "{{port}}"
    scope:
      - user-read-playback-state
      - user-modify-playback-state
      - user-read-currently-playing
      - user-read-recently-played
      - user-top-read
      - user-follow-read
      - user-library-read
      - user-library-modify
      - playlist-read-private
      - playlist-modify-private
      - playlist-modify-public
check: { tool: users.getCurrentUsersProfile }
policy:
  # Playing, pausing and skipping destroy nothing. Changes to the library and to playlists ask.
  - { match: player.*, action: allow }
