#!/bin/sh
# Usage, from the checkout: install.sh UV_FOLDER SERVICE FOLDER
set -eu
python3 -m venv --without-pip "$3"
# Fleet hands the agent to hosts, by packing what is installed beside it.
if [ "$2" = fleet ]; then agent=yes; else agent=; fi
# The lock gives each package its version and hashes, and only what the service needs is installed.
# The service cannot write bytecode later, because its files are read-only.
"$1/bin/uv" --system-certs --quiet pip install --python "$3" --link-mode copy --compile-bytecode \
    --constraints requirements.lock --build-constraints requirements.lock \
    ./shared/schema ./shared/runtime ./shared/domain "./services/$2" \
    ${agent:+./shared/client "./deploy/agent[rules]"}
