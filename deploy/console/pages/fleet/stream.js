// Follows fleet's event stream. EventSource cannot send a token in a header, so this uses fetch.

import { api } from "../../js/api.js";

const LONGEST_WAIT = 30_000;
const SILENCE = 75_000; // two keepalives have not come, so the connection is dead

export function sleep(ms, signal) {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", end);
      resolve(undefined);
    };
    const timer = setTimeout(end, signal.aborted ? 0 : ms);
    signal.addEventListener("abort", end);
  });
}

/** Each frame as { id, event, data }. A keepalive has none of them. */
async function* frames(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  const pair = (line) => /^([^:]*):? ?(.*)$/s.exec(line).slice(1);
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const whole = (rest + read.value).split("\n\n");
    rest = whole.pop();
    for (const frame of whole) yield Object.fromEntries(frame.split("\n").map(pair));
  }
}

/** Calls `onEvent` at each event, `connected` and `resync` included, until `signal` ends. */
export function follow(query, signal, { onEvent, onState }) {
  let lastId;
  let shown;

  async function read(ended) {
    const dead = new AbortController();
    const watch = () => setTimeout(() => dead.abort(), SILENCE);
    let watchdog = watch();
    try {
      const response = await api.fleet.send("GET", "/api/events/stream", {
        query,
        headers: lastId && { "Last-Event-ID": lastId },
        signal: AbortSignal.any([ended, dead.signal]),
      });
      for await (const { id, event, data } of frames(response)) {
        clearTimeout(watchdog);
        watchdog = watch();
        if (event === "connected") {
          lastId ??= JSON.parse(data).lastEventId;
          onState(true);
        }
        if (id) lastId = id;
        if (event) onEvent();
      }
    } finally {
      clearTimeout(watchdog);
    }
  }

  async function keepReading(ended) {
    for (let wait = 1000; !ended.aborted; wait = Math.min(wait * 2, LONGEST_WAIT)) {
      const began = Date.now();
      await read(ended).catch(() => {}); // whatever ended it, the remedy is to connect again
      if (ended.aborted) return;
      onState(false);
      if (Date.now() - began > LONGEST_WAIT) wait = 1000;
      await sleep(wait * (0.5 + Math.random()), ended);
    }
  }

  // A browser allows six connections to a host, so a hidden tab gives its own up.
  function followIfShown() {
    shown?.abort();
    shown = new AbortController();
    if (document.hidden) onState(false);
    else keepReading(AbortSignal.any([signal, shown.signal]));
  }
  document.addEventListener("visibilitychange", followIfShown, { signal });
  followIfShown();
}
