#!/bin/sh
# Usage: evening-job.sh HOME CAMPUS TOWN [options of `talaria cron create`]
# HOME and CAMPUS are names of stops, or "latitude,longitude".
set -eu
prompt="Plan tomorrow's commute.
Home: $1
Campus: $2
Town: $3"
shift 3
talaria cron create "0 21 * * *" "$prompt" --name commute --skill commute "$@"
