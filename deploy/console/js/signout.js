// Signing out waits for no service. The token is set aside, and used for nothing but its revocation.

import { api, PATIENCE } from "./api.js";
import { h } from "./dom.js";
import { notice } from "./layout.js";
import { session } from "./session.js";

// One entry for each token, so that two tabs cannot overwrite each other's.
const PREFIX = "vedette.revoke.";
const RETRY = 3000;
const underWay = new Set();

const setAside = () => Object.keys(localStorage).filter((name) => name.startsWith(PREFIX));

/** For the sign-in page. It hides itself when nothing is left to revoke. */
export const revocationNotice = h(
  "div",
  { class: "belated", role: "status", hidden: true },
  notice(
    "warn",
    "You are signed out in this browser, but the account service has not yet confirmed that your " +
      "session has ended. The console keeps trying while it is open, and when it is next opened.",
  ),
);
const report = () => (revocationNotice.hidden = !setAside().length);

async function revoke(entry) {
  if (underWay.has(entry)) return;
  underWay.add(entry);
  const request = { token: entry.slice(PREFIX.length), signal: AbortSignal.timeout(PATIENCE) };
  const ended = await api.account.send("POST", "/api/auth/logout", request).then(
    () => true,
    (error) => error.status === 401, // it has expired, or an earlier try got through
  );
  if (ended) localStorage.removeItem(entry);
  underWay.delete(entry);
  report();
}

function revokeAll() {
  report();
  for (const entry of setAside()) revoke(entry);
}

/** A key is only forgotten: programs may be using it too. */
export function signOut({ refused = false } = {}) {
  if (api.account && session.token) localStorage.setItem(PREFIX + session.token, "");
  if (!refused) history.replaceState(null, "", "#/"); // the address may hold a marked value
  session.end({ refused });
  if (api.account) revokeAll();
}

export function watchRevocations() {
  if (!api.account) return;
  addEventListener("storage", report);
  setInterval(revokeAll, RETRY);
  revokeAll();
}
