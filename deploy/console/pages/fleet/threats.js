import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { badge, muted, number, time } from "../../js/format.js";
import { field, filters } from "../../js/forms.js";
import { card, choices, figures, pager, table } from "../../js/layout.js";
import { withQuery } from "../../js/router.js";
import { live } from "./live.js";
import { anyOf, foreign, host, indicator, nothing, orgColumn, orgField } from "./parts.js";
import { pairs, pick, progress, toolbar } from "./parts.js";
import { EVENT_TYPES, eventName } from "./wording.js";

const SEVERITIES = ["critical", "high", "medium", "low"];
const PERIODS = ["1h", "6h", "24h", "7d", "30d"].map((period) => [period, period]);
const LEADERS = 5;

export function eventTable(events, none, { hosts = true } = {}) {
  const shown = [
    ["When", (event) => time(event.timestamp)],
    ["Severity", (event) => badge(event.severity)],
    ["Type", (event) => foreign(eventName(event.type)), "name"],
    hosts && ["Host", host, "name"],
    hosts && orgColumn(),
    ["Details", (event) => pairs(event.details, event.org_id), "wide"],
  ];
  return table("Threat events", shown, events, none);
}

/** Each entry is [what to show, how many, the filter that finds them]. */
function ranking(title, entries) {
  const top = entries.sort((a, b) => b[1] - a[1]).slice(0, LEADERS);
  const line = ([name, total, filter]) => {
    const label = `${number(total)} events: show those of ${name.textContent}`;
    const events = h("a", { href: withQuery(filter), "aria-label": label }, number(total));
    return h("li", {}, name, events, progress("Against the busiest", total, top[0][1]));
  };
  return card(title, top.length ? h("ol", { class: "ranking" }, top.map(line)) : muted("None."));
}

const isNarrowed = ({ page, org_id, ...narrowed }) => Object.values(narrowed).some(Boolean);

async function summary(asked, period) {
  const found = await api.fleet.get("/api/threats/summary", { ...asked, page: null, period });
  const counted = `${isNarrowed(asked) ? "Matching events" : "Events"} in ${period}`;
  const severity = (name) => [
    name[0].toUpperCase() + name.slice(1),
    number(found.bySeverity[name] ?? 0),
  ];
  const type = ([name, total]) => [foreign(eventName(name)), total, { type: name }];
  const agent = (top) => [host(top), top.count, { agentId: top.agentId }];
  const attacker = (top) => [indicator(top.ip, asked.org_id), top.count, { indicator: top.ip }];
  return [
    figures([[counted, number(found.total)], ...SEVERITIES.map(severity)]),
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
  const title = isNarrowed(asked) ? "Matching events" : "Latest events";
  const everyone = h("a", { href: withQuery({ agentId: null }) }, "One agent only. Show all");
  return card([title, asked.agentId && everyone], eventTable(data, none), pager(pagination));
}

/** The usual types, and any others that agents have reported in the period. */
async function types({ org_id, type }, period) {
  const { byType } = await api.fleet.get("/api/threats/summary", { org_id, period });
  const all = new Set([...EVENT_TYPES.keys(), ...Object.keys(byType), type].filter(Boolean));
  return [...all].map((each) => [each, eventName(each)]);
}

export async function threats(page) {
  const { query } = page;
  const asked = pick(query, "severity", "type", "indicator", "agentId");
  const { period = "24h" } = query;
  const { box, status } = live(page, ["threats_reported"], () =>
    Promise.all([summary(asked, period), list(asked)]),
  );
  const fields = filters(
    anyOf("Severity", "severity", SEVERITIES, query),
    anyOf("Type", "type", await types(query, period), query),
    field("Indicator", "indicator", { value: query.indicator }),
    orgField(query),
  );
  const periods = choices("Period of the summary", "period", PERIODS, period);
  return [toolbar(fields, status, periods), box];
}
