import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { badge, muted, number, time } from "../../js/format.js";
import { field, filters } from "../../js/forms.js";
import { card, choices, figures, pager, table } from "../../js/layout.js";
import { withQuery } from "../../js/router.js";
import { live } from "./live.js";
import { anyOf, foreign, host, indicator, nothing, orgColumn, orgField } from "./parts.js";
import { pairs, pick, progress, toolbar } from "./parts.js";

const SEVERITIES = ["critical", "high", "medium", "low"];
const PERIODS = ["1h", "6h", "24h", "7d", "30d"].map((period) => [period, period]);
const LEADERS = 5;

export function eventTable(events, none, { hosts = true } = {}) {
  const shown = [
    ["When", (event) => time(event.timestamp)],
    ["Severity", (event) => badge(event.severity)],
    ["Type", (event) => foreign(event.type), "name"],
    hosts && ["Host", host, "name"],
    hosts && orgColumn(),
    ["Details", (event) => pairs(event.details), "wide"],
  ];
  return table("Threat events", shown, events, none);
}

/** Each entry is [what to show, how many, the filter that finds them]. */
function ranking(title, entries) {
  const top = entries.sort((a, b) => b[1] - a[1]).slice(0, LEADERS);
  const line = ([name, total, filter]) => {
    const label = `${number(total)} events: show those of ${Object.values(filter)}`;
    const events = h("a", { href: withQuery(filter), "aria-label": label }, number(total));
    return h("li", {}, name, events, progress("Against the busiest", total, top[0][1]));
  };
  return card(title, top.length ? h("ol", { class: "ranking" }, top.map(line)) : muted("None."));
}

async function summary({ period = "24h", org_id }) {
  const found = await api.fleet.get("/api/threats/summary", { period, org_id });
  const severity = (name) => [
    name[0].toUpperCase() + name.slice(1),
    number(found.bySeverity[name] ?? 0),
  ];
  const type = ([name, total]) => [foreign(name), total, { type: name }];
  const agent = (top) => [host(top), top.count, { agentId: top.agentId }];
  const attacker = (top) => [indicator(top.ip), top.count, { indicator: top.ip }];
  return [
    figures([[`Events in ${period}`, number(found.total)], ...SEVERITIES.map(severity)]),
    found.total > 0 &&
      h(
        "div",
        { class: "rankings" },
        ranking("Commonest types", Object.entries(found.byType).map(type)),
        ranking("Busiest hosts", found.topAgents.map(agent)),
        ranking("Busiest attackers", found.topSourceIps.map(attacker)),
      ),
  ];
}

async function list(asked) {
  const { data, pagination } = await api.fleet.page("/api/threats", asked);
  const advice = "Events appear here as agents report them. Check that yours are online.";
  const none = nothing(asked, "/threats", "No threats reported.", advice);
  const { page, org_id, ...narrowed } = asked;
  const title = Object.values(narrowed).some(Boolean) ? "Matching events" : "Latest events";
  const everyone = h("a", { href: withQuery({ agentId: null }) }, "One agent only. Show all");
  return card([title, asked.agentId && everyone], eventTable(data, none), pager(pagination));
}

export function threats(page) {
  const { query } = page;
  const asked = pick(query, "severity", "type", "indicator", "agentId");
  // The summary ignores the filters, so what was asked for comes before it.
  const narrowed = asked.severity || asked.type || asked.indicator || asked.agentId || asked.page;
  const { box, status } = live(page, ["threats_reported"], async () => {
    const parts = await Promise.all([summary(query), list(asked)]);
    return narrowed ? parts.reverse() : parts;
  });
  const fields = filters(
    anyOf("Severity", "severity", SEVERITIES, query),
    field("Type", "type", { value: query.type }),
    field("Indicator", "indicator", { value: query.indicator }),
    orgField(query),
  );
  const periods = choices("Period of the summary", "period", PERIODS, query.period ?? "24h");
  return [toolbar(fields, status, periods), box];
}
