about: Search with citations in a folder, a WebDAV share or oCIS spaces
help: For oCIS the password is an app token, from `ocis auth-app create`. A local folder needs no credentials.
server: documents
settings:
  source: { about: "a folder, a WebDAV folder's URL or an oCIS address", type: location, required: true }
  spaces: { about: "for oCIS: * or the spaces' names, with commas" }
  username: { about: the WebDAV or oCIS user, ask: true }
  password: { about: that user's password or app token, secret: true, ask: true }
  refresh: { about: seconds between looks for changes }
  embeddings_url: { about: "an OpenAI-compatible API, for search by meaning", type: url }
  embeddings_model: { about: its model }
  embeddings_key: { about: its key, secret: true }
  qdrant_url: { about: a Qdrant server to keep the vectors in, type: url }
  qdrant_key: { about: its key, secret: true }
  qdrant_collection: { about: the collection }
check: { tool: refresh, arguments: { wait: 5 } }
