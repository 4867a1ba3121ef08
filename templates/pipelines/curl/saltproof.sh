#!/bin/sh
# Runs a request through saltproof with curl (7.55 or later) and no client.
#
#   SALTPROOF_URL=... SALTPROOF_TOKEN=... sh saltproof.sh deploy.yaml [dry-run|apply]
#
# With no mode, a merge request gets a dry run and the main branch a real one. For a dry run the
# request must be YAML with no "test" of its own. JUnit goes to $SALT_JUNIT (salt-report/junit.xml).
# Exit codes: 0 passed, 1 failed, 2 wrong usage or refused request, 3 error, 4 canceled.
set -eu

request=${1-}
mode=${2-}
junit=${SALT_JUNIT:-salt-report/junit.xml}
patience=${SALT_PATIENCE:-120} # seconds to keep trying while the service does not answer

stop() {
    echo "saltproof.sh: $2" >&2
    exit "$1"
}

# The file is red until the service gives the real one, so an older green one never survives.
mkdir -p "$(dirname "$junit")"
cat >"$junit" <<'XML'
<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="run" tests="1" failures="0" errors="1">
    <testcase classname="saltproof" name="verdict"><error>No report was fetched. See the job's log.</error></testcase>
  </testsuite>
</testsuites>
XML

[ -n "${SALTPROOF_URL-}" ] || stop 2 "SALTPROOF_URL is not set"
[ -n "${SALTPROOF_TOKEN-}" ] || stop 2 "SALTPROOF_TOKEN is not set"
[ -f "$request" ] || stop 2 "give a request file: saltproof.sh REQUEST [dry-run|apply]"
if [ $# -lt 2 ]; then
    if [ -n "${CI_MERGE_REQUEST_IID-}${CHANGE_ID-}${GITHUB_BASE_REF-}" ]; then
        mode=dry-run
    elif [ -z "${TAG_NAME-}" ]; then
        case ${CI_COMMIT_BRANCH:-${BRANCH_NAME:-${GITHUB_REF-}}} in
        main | refs/heads/main) mode=apply ;;
        esac
    fi
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
case $mode in
apply) cat <"$request" ;;
dry-run)
    # First, where nothing in the file can turn it into a comment or part of a value.
    echo "test: true"
    LC_ALL=C sed -e "1s/^$(printf '\357\273\277')//" -e '/^---[[:space:]]*$/d' <"$request"
    ;;
*) stop 2 "this is neither a merge request nor the main branch; say dry-run or apply" ;;
esac >"$work/request"

# The token goes through a file, since anyone on the machine can read a command line.
use_token() { printf 'Authorization: Bearer %s\n' "$1" >"$work/token"; }
header() { tr -d '\r' <"$work/head" | awk -v name="$1:" 'tolower($1) == name { value = $2 } END { print value }'; }

# call PATH [OPTION...] sets $answer to the status and the media type, such as "200 text/plain".
# curl runs in the background because the shell holds a trap back while a foreground command runs.
call() {
    url=${SALTPROOF_URL%/}/v1/runs$1
    shift
    : >"$work/body"
    curl --disable --silent --header "@$work/token" --dump-header "$work/head" --output "$work/body" \
        --write-out '%{http_code} %{content_type}' --max-time 25 "$@" --url "$url" >"$work/answer" &
    calling=$!
    if wait "$calling"; then answer=$(sed 's/;.*//' "$work/answer"); else answer="no answer (curl's exit code $?)"; fi
}

# insist WANTED PATH [OPTION...] repeats a call until it is answered as wanted, or refused.
insist() {
    wanted=$1
    shift
    deadline=$(($(date +%s) + patience))
    doubt= # set once an attempt may have been acted on
    while call "$@"; [ "$answer" != "$wanted" ]; do
        case $answer in 429*) ;; 3* | 4*problem+json) return 1 ;; *) doubt=yes ;; esac
        [ "$(date +%s)" -lt "$deadline" ] || return 1
        sleep 1
    done
}

cancel() {
    trap '' INT TERM
    kill "${calling-}" 2>/dev/null || true
    [ -n "$run" ] || stop 3 "interrupted before the service answered; the run may have started"
    call "/$run/cancel" --request POST --max-time 2
    case $answer in 20[02]" application/json") stop 4 "asked to cancel run $run" ;; esac
    stop 3 "the cancel of run $run was not confirmed: $answer"
}
run=
trap cancel INT TERM

# With a key, a repeated POST joins the first run. It is random because a retried job keeps its ids.
key=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
use_token "$SALTPROOF_TOKEN"
if ! insist "202 application/json" "" --data-binary "@$work/request" --header "Content-Type: application/yaml" \
    --header "Prefer: respond-async" --header "Idempotency-Key: $key"; then
    case $doubt$answer in 4*problem+json) stop 2 "refused: $(cat "$work/body")" ;; esac
    stop 3 "could not submit: $answer${doubt:+; the run may have started all the same}"
fi
location=$(header location)
use_token "$(header saltproof-run-token)"
run=${location##*/}
echo "Run $run ($mode)"

# Each wait is shorter than a proxy's limit. Between waits, a short call shows that the service lives.
while :; do
    call "/$run/verdict" --header "Accept: text/plain"
    verdict="$answer $(awk 'NR == 1 { print $1 }' "$work/body")"
    case $verdict in
    "200 text/plain PASSED") code=0 && break ;;
    "424 text/plain FAILED") code=1 && break ;;
    "424 text/plain CANCELED") code=4 && break ;;
    "424 text/plain "*) code=3 && break ;;
    esac
    insist "200 application/json" "/$run" || stop 3 "lost sight of run $run, which may still be going: $answer"
    echo "still waiting"
    sleep 1
done
cat "$work/body"

if insist "200 application/xml" "/$run/junit.xml" --max-time 300; then
    cat "$work/body" >"$junit"
elif [ "$code" = 0 ]; then
    stop 3 "the run passed, but its JUnit report could not be fetched: $answer"
fi
exit "$code"
