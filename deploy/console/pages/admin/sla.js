// Each service's availability in a month, by its own count.

import { api } from "../../js/api.js";
import { badge, muted, NONE, number } from "../../js/format.js";
import { filters, select } from "../../js/forms.js";
import { card, empty, facts, load, table } from "../../js/layout.js";
import { moment, monthName, tierLacking } from "./parts.js";

const SERVICES = { intel: "Intel", fleet: "Fleet", account: "Account" };
const CAUSES = { unreported: "It was down", errors: "Most requests failed" };
const MONTHS_OFFERED = 24;

const OUTAGES = [
  ["From", (each) => moment(each.start)],
  ["Until", (each) => moment(each.end)],
  ["Cause", (each) => CAUSES[each.cause]],
  ["Minutes", (each) => number(each.minutes), "num"],
];

function months() {
  const now = new Date();
  const firstDay = (_, back) => new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - back)).toISOString();
  return Array.from({ length: MONTHS_OFFERED }, firstDay).map((iso) => [iso.slice(0, 7), monthName(iso)]);
}

export function sla({ query }) {
  const lacking = tierLacking("enterprise", "Service level reports");
  if (lacking) return lacking;
  const deployed = Object.keys(SERVICES).filter((name) => api[name]);
  return [
    filters(select("Month", "month", months(), query.month)),
    deployed.map((name) => load(() => month(name, query.month))),
    muted("Each service measures itself, for all organisations together. A broken proxy or network does not show."),
  ];
}

async function month(service, chosen) {
  const title = SERVICES[service];
  const report = await api[service].get("/api/sla", { month: chosen }).catch((error) => {
    if (error.status !== 404) throw error;
  });
  if (!report) return card(title, empty("No report for this month", "The service did not run then. Choose another."));
  const { availability, met, errorBudget: budget } = report;
  const verdict = met ? badge("target met", "good") : badge("target missed", "bad");
  return card(
    [title, met === null ? badge("not measured yet") : verdict],
    facts([
      ["Availability", availability === null ? NONE : `${availability}%`],
      ["Target", `${report.target}%`],
      ["Minutes lost", `${number(budget.used)} of ${number(budget.allowed)} allowed`],
      ["Failed requests", `${number(report.failures)} of ${number(report.requests)}`],
      ["Measured from", moment(report.start)],
    ]),
    table(`Outages of ${service}`, OUTAGES, report.outages, muted("No outages.")),
  );
}
