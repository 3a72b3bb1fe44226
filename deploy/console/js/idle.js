// Ends the session when nobody is at any of its tabs. The service cannot tell, because tabs poll.

import { session } from "./session.js";
import { signOut } from "./signout.js";

const KEPT_AS = "vedette.lastInput";

const limit = () => (session.user?.idleSeconds ?? Infinity) * 1000;
const quietFor = () => Date.now() - Number(localStorage.getItem(KEPT_AS));
const note = () => localStorage.setItem(KEPT_AS, String(Date.now()));

export function endIfIdle() {
  if (quietFor() >= limit()) signOut({ refused: true });
}

function onInput() {
  if (quietFor() < 1000) return;
  endIfIdle(); // timers stand still while a laptop sleeps
  note();
}

export function watchInput() {
  note();
  for (const type of ["keydown", "pointerdown", "pointermove", "wheel"]) {
    addEventListener(type, onInput, { capture: true, passive: true });
  }
}
