// The line that runs an installer. A test holds it equal to vedette_client.install_line's.

const FORGET = "history 1 2>/dev/null | grep -q Bearer && history -d -1";
const FAIL = "\\necho Not installed. A 401 means that the token has expired or was revoked. >&2; exit 1";

const quoted = (text) =>
  /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'"'"'`)}'`;

/** It begins with a space, which keeps it out of most shells' history. */
export function installLine(url, token, pin) {
  const trust = pin ? ` -k --pinnedpubkey ${pin}` : "";
  const address = quoted(`${url}/api/installer`);
  const download = `echo 'Authorization: Bearer ${token}' | curl -fsS -H @-${trust} ${address}`;
  return ` ${FORGET}; (${download} || printf '${FAIL}') | sudo sh -s --`;
}
