#!/bin/sh
# Usage: sh install.sh FOLDER. Installs Vedette there from the wheels beside this file.
set -eu
target=${1:?Name the folder to install into, as in: sh install.sh /opt/vedette}
here=$(cd "$(dirname "$0")" && pwd)
python=${PYTHON:-python3}
(cd "$here" && sha256sum --check --quiet SHA256SUMS)
# uv comes out of its own wheel, because a distribution's Python may have no pip.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$python" -m zipfile --extract "$here"/wheels/uv-*.whl "$scratch"
"$python" -m venv --without-pip "$target"
install -m 755 "$scratch"/uv-*.data/scripts/uv "$target/bin/uv"
"$target/bin/uv" pip install --quiet --no-config --no-cache --offline --no-index \
    --find-links "$here/wheels" --python "$target/bin/python" --reinstall "$here"/wheels/vedette-*.whl
echo "Installed. Start it with: $target/bin/vedette up"
