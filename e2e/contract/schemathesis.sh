#!/bin/sh
# Runs Schemathesis against the service, over the simulator. Its arguments go to `schemathesis run`.
set -eu
cd "$(dirname "$0")/../.."
settings=$PWD/e2e/contract/schemathesis.toml
work=$(mktemp -d)
started=
trap 'kill $started 2>/dev/null || true; rm -rf "$work"' EXIT
trap 'exit 130' INT TERM
go build -o "$work/saltproof" ./cmd/saltproof
go build -o "$work/simulator" ./e2e/sim/cmd
cd "$work"

# address_in waits until a program has written its address to a file, and prints it.
address_in() {
	for _ in $(seq 300); do
		grep -s -E '^http|"listening"' "$1" | grep -o 'http://127[0-9.:]*' | head -n 1 | grep . && return
		sleep 0.2
	done
	cat "$1" >&2
	return 1
}

./simulator >simulator.log &
started=$!
salt=$(address_in simulator.log)
SALTPROOF_TOKEN=$(./saltproof token 2>/dev/null)
# With env -i, no exported setting can lead the service to a real master, database or webhook.
env -i SALTPROOF_TOKEN="$SALTPROOF_TOKEN" SALTPROOF_SALT_PASSWORD=lab-secret ./saltproof serve --listen 127.0.0.1:0 --watch true \
	--salt-url "$salt" --salt-username ci --salt-eauth sharedsecret --environment test 2>service.log &
started="$started $!"
url=$(address_in service.log)

env -i SALTPROOF_TOKEN="$SALTPROOF_TOKEN" ./saltproof run --url "$url" --target 'web*' --sls app >run.log 2>&1 || { cat run.log >&2; exit 1; }
RUN_ID=$(awk '$1 == "Run" { print $2; exit }' run.log)
export SALTPROOF_TOKEN RUN_ID
no_proxy=127.0.0.1 "${SCHEMATHESIS:-schemathesis}" --config-file "$settings" run "$url/openapi.yaml" "$@"
