#!/bin/sh
# Usage, from the checkout: install-uv.sh FOLDER
set -eu
python3 -m venv "$1"
sed -n '/^uv==/,/[^\\]$/p' requirements.lock >"$1/uv.txt"
"$1/bin/pip" install --quiet --disable-pip-version-check --require-hashes -r "$1/uv.txt"
