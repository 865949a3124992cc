#!/bin/sh
# HOME and CAMPUS are names of stops, or "latitude,longitude".
set -eu
usage="Usage: evening-job.sh HOME CAMPUS TOWN [options of talaria cron create]"
prompt="Plan tomorrow's commute.
Home: ${1?$usage}
Campus: ${2?$usage}
Town: ${3?$usage}"
shift 3
talaria cron create "0 21 * * *" "$prompt" --name commute --skill commute "$@"
