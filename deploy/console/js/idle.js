// Ends the session when nobody is at any of its tabs. The service cannot tell, because pages poll.

import { api } from "./api.js";
import { session } from "./session.js";

const KEPT_AS = "vedette.lastInput";
let lastReported = Date.now();

const limit = () => (session.user?.idleSeconds ?? Infinity) * 1000;
const quietFor = () => Date.now() - Number(localStorage.getItem(KEPT_AS));
const note = () => localStorage.setItem(KEPT_AS, Date.now());

function endIfIdle() {
  if (quietFor() < limit()) return;
  // Should this fail, the service ends the session itself, now that nothing uses it.
  api.account.post("/api/auth/logout").catch(() => {});
  session.end({ refused: true });
}

function onInput() {
  if (quietFor() < 1000) return;
  endIfIdle(); // timers stand still while a laptop sleeps
  note();
  // Reading or filling in a form makes no request, yet it is use.
  if (Date.now() - lastReported < limit() / 4) return;
  lastReported = Date.now();
  api.account.get("/api/auth/me").catch(() => {});
}

export function watchIdleness() {
  note();
  for (const type of ["keydown", "pointerdown", "pointermove", "wheel"]) {
    addEventListener(type, onInput, { capture: true, passive: true });
  }
  setInterval(endIfIdle, 5000);
}
