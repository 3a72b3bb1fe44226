// Sightings as bars and new indicators as a line. Across, all is in percentages, so that the chart
// fits any width without stretching its text.

import { api } from "../../js/api.js";
import { h, put, svg } from "../../js/dom.js";
import { count, muted, number } from "../../js/format.js";
import { empty, row } from "../../js/layout.js";

const [TOP, BOTTOM, HEIGHT] = [8, 178, 200];
const STEPS = 4;
const DAY = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });
const HOUR = new Intl.DateTimeFormat("en-GB", { hour: "2-digit", minute: "2-digit", timeZone: "UTC" });
const compact = new Intl.NumberFormat("en", { notation: "compact" });

/** The smallest round whole number of which STEPS reach `most`. */
function stepFor(most) {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(most / STEPS)));
  return [1, 2, 3, 4, 5, 6, 8, 10].map((n) => n * power).find((step) => step * STEPS >= most);
}

/** The grid's values, and a value's height from 0 to 1. */
function scaleFor(values) {
  const sorted = values.filter(Boolean).sort((a, b) => a - b);
  const most = sorted.at(-1);
  // One large import would flatten every ordinary day.
  if (most > 100 * sorted[Math.floor((sorted.length - 1) / 2)]) {
    const top = Math.ceil(Math.log10(most));
    const ticks = Array.from({ length: top + 1 }, (_, i) => (i ? 10 ** i : 0));
    return { ticks, height: (value) => Math.log10(value + 1) / top, logarithmic: true };
  }
  const step = stepFor(most);
  const ticks = Array.from({ length: STEPS + 1 }, (_, i) => i * step);
  return { ticks, height: (value) => value / (step * STEPS), logarithmic: false };
}

export async function timeseries(period) {
  const granularity = period === "24h" ? "hour" : "day";
  const { series } = await api.intel.get("/api/query/timeseries", { period, granularity });
  const values = series.flatMap((point) => [point.sightings, point.newIocs]);
  if (!values.some(Boolean)) return empty("Nothing in this period", "Choose a longer one.");

  const { ticks, height, logarithmic } = scaleFor(values);
  const x = (index) => `${(index / series.length) * 100}%`;
  const y = (value) => BOTTOM - height(value) * (BOTTOM - TOP);
  const dates = granularity === "hour" ? HOUR : DAY;
  const when = (point) => dates.format(new Date(point.timestamp));
  const say = (point) =>
    `${when(point)} UTC: ${count(point.sightings, "sighting")}, ` +
    count(point.newIocs, "new indicator");

  const reading = h("span", { class: "muted reading", "aria-live": "polite" });
  let chosen;
  function choose(index) {
    slots[chosen]?.classList.remove("chosen");
    chosen = Math.max(0, Math.min(series.length - 1, index));
    slots[chosen].classList.add("chosen");
    put(reading, say(series[chosen]));
  }
  const slots = series.map((point, i) =>
    svg(
      "rect",
      { class: "slot", x: x(i), width: x(1), y: TOP, height: BOTTOM - TOP,
        onpointerenter: () => choose(i) },
      svg("title", {}, say(point)),
    ),
  );
  const grid = ticks.map((value) => [
    svg("line", { class: "grid", x1: 0, x2: "100%", y1: y(value), y2: y(value) }),
    svg("text", { x: -8, y: y(value) + 4, "text-anchor": "end" }, compact.format(value)),
  ]);
  const bars = series.map(({ sightings }, i) =>
    svg("rect", {
      class: "sighted", x: x(i + 0.18), width: x(0.64), y: y(sightings),
      height: y(0) - y(sightings),
    }),
  );
  const line = series.slice(1).map((point, i) =>
    svg("line", {
      class: "fresh", x1: x(i + 0.5), y1: y(series[i].newIocs),
      x2: x(i + 1.5), y2: y(point.newIocs),
    }),
  );
  const every = Math.ceil(series.length / 5);
  const label = (point, i) =>
    i % every === 0 &&
    svg("text", { x: x(i + 0.5), y: HEIGHT - 4, "text-anchor": "middle" }, when(point));
  function onkeydown({ key }) {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (move) choose(chosen + move);
  }
  const name = "Sightings and new indicators over time. The arrow keys read out each value.";
  const chart = { width: "100%", height: HEIGHT, role: "img", "aria-label": name, tabindex: 0 };
  const key = (kind, text, field) => {
    const sum = series.reduce((total, point) => total + point[field], 0);
    return h("span", { class: `series-key ${kind}` }, text, " ", muted(number(sum)));
  };
  const keys = [
    key("sighted", "Sightings", "sightings"),
    key("fresh", "New indicators", "newIocs"),
  ];
  choose(series.length - 1);
  return [
    row(keys, logarithmic && muted("Logarithmic scale"), reading),
    h("div", { class: "series" },
      svg("svg", { ...chart, onkeydown }, slots, grid, bars, line, series.map(label))),
  ];
}
