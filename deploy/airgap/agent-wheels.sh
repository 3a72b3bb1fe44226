#!/bin/sh
# Usage, from the checkout: agent-wheels.sh FOLDER PYTHON-MACHINE... `make agent-wheels` runs it.
set -eu
uv() { .venv/bin/uv --system-certs --quiet "$@"; }
folder=$1
shift
: "${1:?Name the hosts, as in: make agent-wheels FOR=3.12-x86_64}"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
for host; do
    python=${host%%-*} machine=${host#*-}
    # Compiling over a copy of the lock keeps its versions and hashes.
    cp requirements.lock "$scratch/wanted.txt"
    uv pip compile services/fleet/src/vedette_fleet/telemetry/installers/agent-requirements.txt \
        --python .venv/bin/python --python-version "$python" \
        --python-platform "$machine-manylinux_2_34" --generate-hashes --no-annotate \
        --no-header --output-file "$scratch/wanted.txt"
    platforms=
    for glibc in $(seq 17 34); do platforms="$platforms --platform manylinux_2_${glibc}_$machine"; done
    uv tool run --python .venv/bin/python pip download --quiet --disable-pip-version-check \
        --only-binary :all: --no-deps --require-hashes --python-version "$python" $platforms \
        --platform "manylinux2014_$machine" -r "$scratch/wanted.txt" --dest "$folder"
done
echo "Start fleet with VEDETTE_AGENT_WHEELS=$(cd "$folder" && pwd)"
