about: Docker containers and Compose stacks, through Dockhand
help: Create an API token (dh_...) in your Dockhand profile. If your version serves nothing at /api/docs, give --spec.
settings:
  url: { about: Dockhand's address, type: url, required: true }
  token: { about: "an API token, if Dockhand has logins", secret: true, ask: true }
  spec: { about: its OpenAPI description, type: location, default: "{{url}}/api/docs" }
integration:
  openapi: "{{spec}}"
  base_url: "{{url}}"
  # With this Accept, a long operation answers with its result instead of a job to poll.
  headers: { Authorization: "Bearer {{token}}", Accept: application/json }
  timeout: 600
check: { tool: environments.getApiEnvironments }
notes:
  containers.getApiContainers: Give env, an id from dashboard.getApiDashboardStats. Without it the list is empty.
  stacks.getApiStacks: Give env, an id from dashboard.getApiDashboardStats.
policy:
  # Endless streams, and the steps of a browser's login.
  - {
      match:
        ["*.get*Stream", "*.getApi*Events", logs.getApiLogsMerged, "auth.getApiAuthOidc*Initiate", "*OidcCallback"],
      action: block,
    }
  # These deploy, even by GET.
  - { match: "*Webhook*", action: ask }
  # Variables, files, build arguments, mount options, webhook secrets and notification URLs.
  - match:
      - containers.getApiContainersId
      - containers.getApiContainersIdTop
      - "*Inspect"
      - "*Files*"
      - "*Browse*"
      - "*Dump"
      - images.getApiImagesIdExport
      - images.getApiImagesIdHistory
      - volumes.getApiVolumesName*
      - stacks.getApiStacksNameCompose
      - stacks.getApiStacksNameEnv*
      - git.getApiGitStacks*
      - git.getApiGitRepositories*
      - configSets.*
      - backup.getApiBackupDestinationsId
      - "*Notifications*"
      - license.*
      - debug.*
      - backup.getApiBackupConfigs*
      # Some versions return the host's TLS key and agent token with these.
      - environments.getApiEnvironments
      - environments.getApiEnvironmentsId
    action: ask
