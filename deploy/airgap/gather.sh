#!/bin/sh
# Usage, from the checkout: gather.sh FOLDER. `make airgap` runs it.
set -eu
uv() { .venv/bin/uv --system-certs --quiet "$@"; }
mkdir -p "$1/wheels"
rm -f "$1"/wheels/*.whl "$1/SHA256SUMS"
# Compiling over a copy of the lock keeps its versions and hashes, and drops the development tools.
cp requirements.lock "$1/requirements.txt"
uv pip compile pyproject.toml --group build --python .venv/bin/python --generate-hashes \
    --no-annotate --no-header --output-file "$1/requirements.txt"
uv tool run --python .venv/bin/python pip download --quiet --disable-pip-version-check \
    --only-binary :all: --no-deps --require-hashes -r "$1/requirements.txt" --dest "$1/wheels"
uv build --wheel --python .venv/bin/python --no-index --find-links "$1/wheels" \
    --no-create-gitignore --out-dir "$1/wheels"
cp deploy/airgap/install.sh "$1/install.sh"
(cd "$1" && sha256sum install.sh wheels/*.whl > SHA256SUMS)
echo "Carry $1 across, and there run: sh install.sh FOLDER"
