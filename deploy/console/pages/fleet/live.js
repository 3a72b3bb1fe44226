// A box that keeps itself up to date, without disturbing whoever is using it.

import { h, put } from "../../js/dom.js";
import { load } from "../../js/layout.js";
import { follow, sleep } from "./stream.js";

const TICK = 200;
const GAP = 1500; // the least time between reloads, however many events come
const POLL = 15_000; // heartbeats, and so rollouts and receipts, have no event
const AFTER_FAILURE = 10_000;
const CONTROLS = "a, button, summary, [tabindex]";

const identity = (node) => `${node.getAttribute("href")} ${node.ariaLabel ?? node.textContent}`;

/** Redrawing would lose a selection, a click half made, or the button that a dialog returns to. */
function inUse(box) {
  const selection = getSelection();
  if (!selection.isCollapsed && box.contains(selection.anchorNode)) return true;
  return box.matches(":active") || document.querySelector("dialog[open]") !== null;
}

/** Keeps the focus and the sideways scrolling where they were. */
function replace(box, drawn) {
  const fresh = put(box.cloneNode(), drawn);
  if (fresh.isEqualNode(box)) return;
  const all = (selector) => [...box.querySelectorAll(selector)];
  const focused = box.contains(document.activeElement) && identity(document.activeElement);
  const alike = () => all(CONTROLS).filter((node) => identity(node) === focused);
  const place = alike().indexOf(document.activeElement);
  const scrolled = all(".scrolls").map((node) => node.scrollLeft);
  put(box, [...fresh.childNodes]);
  for (const [n, node] of all(".scrolls").entries()) node.scrollLeft = scrolled[n] ?? 0;
  if (focused) (alike()[place] ?? box).focus({ preventScroll: true });
}

/**
 * Draws `box` again after events of these `types`, or after `refresh()`, which `draw` is given.
 * `status` says whether it is live. Fields belong outside the box, where typing is never lost.
 */
export function live({ signal, query }, types, draw) {
  const status = h("span", { class: "live", role: "status" }, "Connecting");
  let [connected, stale, failed, loading] = [null, false, false, null];
  const refresh = () => (stale = true);
  const box = load(() => (loading = draw(refresh)));
  box.tabIndex = -1;
  box.classList.add("live-box");

  function report() {
    if (connected === null) return;
    let text = "Live";
    if (!connected) text = "Reconnecting";
    else if (failed) text = "Out of date";
    else if (stale && inUse(box)) text = "Paused";
    if (status.textContent !== text) put(status, text).classList.toggle("on", text === "Live");
  }

  async function reload() {
    await loading?.catch(() => {}); // or an older answer could land on a newer one
    stale = false;
    try {
      const drawn = await draw(refresh);
      failed = false;
      if (inUse(box)) stale = true;
      else replace(box, drawn);
    } catch (error) {
      // What was last known is more use than an error, unless the thing itself has gone.
      if (error.status === 404) await box.reload();
      else stale = failed = true;
    }
  }

  async function keepFresh() {
    for (let last = 0, began = Date.now(); !signal.aborted; await sleep(TICK, signal)) {
      if (Date.now() - Math.max(last, began) > POLL) stale = true;
      const due = Date.now() - last >= (failed ? AFTER_FAILURE : GAP);
      if (stale && due && !document.hidden && !inUse(box)) {
        await reload();
        last = Date.now();
      }
      report();
    }
  }

  // `connected` reloads too, which covers whatever came between the first load and the connection.
  const onState = (state) => (connected = state);
  follow({ types, org_id: query.org_id }, signal, { onEvent: refresh, onState });
  keepFresh();
  return { box, status, refresh };
}
