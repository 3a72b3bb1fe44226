// Keeps the session's role and name as the services have them now.

import { api, PATIENCE } from "./api.js";
import { endIfIdle } from "./idle.js";
import { lastKnown, session } from "./session.js";

const EVERY = 3000;
/** A key that fleet cannot place is offered everything, and the services refuse what it may not do. */
const UNPLACED_KEY = { role: "operator", unplaced: true };

let asking = new AbortController();
addEventListener("sessionchange", () => asking.abort());

async function ask(signal) {
  const data = async (answer) => (await (await answer).json()).data;
  if (api.account) return { user: await data(api.account.send("GET", "/api/auth/me", { signal })) };
  if (!api.fleet || session.key?.unplaced) return { key: UNPLACED_KEY };
  try {
    return { key: await data(api.fleet.send("GET", "/api/whoami", { signal, probe: true })) };
  } catch (error) {
    // One of intel's own keys means nothing to fleet.
    if (error.status === 401) return { key: UNPLACED_KEY };
    throw error;
  }
}

/** Asks who holds the token. If no answer comes, what was last known stands. */
export async function identify() {
  if (asking.signal.aborted) asking = new AbortController();
  const { signal } = asking;
  const found = await ask(AbortSignal.any([signal, AbortSignal.timeout(PATIENCE)])).catch(() => null);
  if (signal.aborted) return;
  session.awaiting = found ? null : (api.account ?? api.fleet).name;
  if (found) session.remember(found);
  else if (!session.user && !session.key) Object.assign(session, lastKnown());
}

/** Calls `heard` after each time that it has asked. */
export function watchIdentity(heard) {
  let busy = false;
  async function poll() {
    // Asking counts as use, so it must not keep alive a session that nobody is at.
    endIfIdle();
    const drawn = session.user || session.key || session.awaiting;
    if (busy || !drawn || document.hidden) return;
    busy = true;
    await identify();
    busy = false;
    heard();
  }
  setInterval(poll, EVERY);
  document.addEventListener("visibilitychange", poll);
  poll();
}
