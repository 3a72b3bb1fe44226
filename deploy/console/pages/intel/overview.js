import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { code, muted, number } from "../../js/format.js";
import { card, choices, columns, empty, figures, load, table } from "../../js/layout.js";
import { link } from "../../js/router.js";
import { heatmap } from "./heatmap.js";
import { bar, details, firstStep } from "./parts.js";
import { timeseries } from "./timeseries.js";

const DAYS = new Map([["24h", 1], ["7d", 7], ["30d", 30], ["90d", 90]]);
const name = (period) => (period === "24h" ? "24 hours" : `${DAYS.get(period)} days`);

const totals = (stats) =>
  figures([
    ["Indicators", number(stats.totalIocs)],
    ["Listed", number(stats.listedIocs)],
    ["Sightings", number(stats.totalSightings)],
    ["Sources", number(stats.totalSources)],
    ["New, 24 h", number(stats.last24h.newIocs)],
    ["Sightings, 24 h", number(stats.last24h.newSightings)],
  ]);

async function countries(period) {
  const { countries: top } = await api.intel.get("/api/query/geo", { period, limit: 8 });
  const share = (each) => [bar(each.count / top[0].count), `${each.percentage.toFixed(1)}%`];
  const headings = [
    ["Country", (each) => link("/indicators", each.name, { country: each.code })],
    ["Share", share, "portion"],
    ["Sightings", (each) => number(each.count), "num"],
  ];
  const none = empty("No countries", "No sighting in this period has one. Try a longer period.");
  return table("Countries", headings, top, none);
}

async function trends(period) {
  const found = await api.intel.get("/api/query/trends", { periodDays: DAYS.get(period) });
  function change({ direction, changePercent, previousRate }) {
    const size = previousRate ? `${number(Math.round(Math.abs(changePercent)))}%` : "from none";
    const [tone, word] = direction === "increasing" ? ["warn", "up"] : ["good", "down"];
    return h("span", { class: `badge ${tone}` }, `${word} ${size}`);
  }
  const changes = [
    ["Category", ({ category }) => link("/indicators", category, { category })],
    ["A day", (trend) => trend.currentRate.toFixed(1), "num"],
    ["Before", (trend) => trend.previousRate.toFixed(1), "num"],
    ["Change", change, "num"],
  ];
  const emerging = [
    ["Indicator", (threat) => code(threat.indicator)],
    ["In 24 hours", (threat) => number(threat.sightingsLast24h), "num"],
    ["More", (threat) => details(threat.indicator), "num"],
  ];
  const steady = empty("No change", "Every category is within 10% of the period before.");
  const quiet = empty("Nothing is emerging", "New indicators that are sighted often appear here.");
  return [
    table("Trends", changes, found.trends, steady),
    table("Emerging", emerging, found.emergingThreats.slice(0, 8), quiet),
  ];
}

export async function overview({ query }) {
  const period = DAYS.has(query.period) ? query.period : "30d";
  const stats = await api.intel.get("/api/stats");
  if (!stats.totalIocs) return [totals(stats), card(null, empty("No indicators yet", firstStep()))];

  const periods = choices("Period", "period", [...DAYS.keys()].map((p) => [p, name(p)]), period);
  // The heatmap has no period shorter than a week.
  const mapped = period === "24h" ? "7d" : period;
  // One answer fills two cards, and is asked for again only if it failed.
  let both;
  const part = (index) =>
    load(async () => {
      both ??= trends(period).catch((error) => {
        both = null;
        throw error;
      });
      return (await both)[index];
    });
  return [
    totals(stats),
    card(["Activity", periods], load(() => timeseries(period))),
    columns(
      card("Countries", load(() => countries(period))),
      card("Trends in sightings", part(0)),
      card("Emerging", part(1)),
    ),
    card(["ATT&CK techniques", muted(`Sightings in ${name(mapped)}`)], load(() => heatmap(mapped))),
  ];
}
