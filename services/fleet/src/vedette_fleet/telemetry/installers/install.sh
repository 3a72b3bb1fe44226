#!/bin/sh
# Installs or upgrades the Vedette agent. Run it as root, with --help for its options.
# It holds a token that can enrol hosts until it expires, so do not leave it on one.
# The braces keep a shell from running any of a download that was cut short.
{
set -eu
umask 022
PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
fail() { echo "Error: $1" >&2; exit 1; }

[ "$(uname -s)" = Linux ] || fail "the agent runs only on Linux."
[ "$(id -u)" = 0 ] || fail "this needs root. Run it with sudo."
[ -d /run/systemd/system ] || fail "this host does not run systemd, which starts the agent."
for python in ${PYTHON:-python3 python3.14 python3.13 python3.12 python3.11} ""; do
    [ -n "$python" ] || fail "the agent needs Python 3.11 or later. Install it, and try again."
    if "$python" -Ic 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then break; fi
done

"$python" -I - "$@" <<'PYTHON' 3<<'INVITATION'
@BOOTSTRAP@
PYTHON
@INVITATION@
INVITATION
}
