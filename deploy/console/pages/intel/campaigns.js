import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { badge, number, time } from "../../js/format.js";
import { card, choices, empty, figures, pager, table } from "../../js/layout.js";
import { link } from "../../js/router.js";
import { joined, marking } from "./parts.js";

const STATUSES = [
  ["", "All"], ["active", "Active"], ["dormant", "Dormant"], ["resolved", "Resolved"],
];

const MOST_TECHNIQUES = 3;

function techniques({ mitreIds }) {
  const rest = mitreIds.length - MOST_TECHNIQUES;
  return rest > 0 ? `${joined(mitreIds.slice(0, MOST_TECHNIQUES))} and ${rest} more` : joined(mitreIds);
}

const HEADINGS = [
  ["Name", (each) => link(`/campaigns/${each.id}`, h("bdi", {}, each.name)), "campaign-name"],
  ["Status", (each) => badge(each.status)],
  ["Severity", (each) => [badge(each.severity), " ", marking(each)]],
  ["Indicators", (each) => number(each.iocCount), "num"],
  ["Organisations", (each) => number(each.affectedOrgs), "num"],
  ["Techniques", techniques],
  ["Last active", (each) => time(each.lastActivity)],
];

export async function campaigns({ query: { status = "", page } }) {
  const [stats, { data, pagination }] = await Promise.all([
    api.intel.get("/api/campaigns/stats"),
    api.intel.page("/api/campaigns", { status, page }),
  ]);
  const none = stats.totalCampaigns
    ? empty("None with this status", link("/campaigns", "Show all campaigns"))
    : empty(
        "No campaigns yet",
        "One forms when attackers share a payload, a key or a script. Connect a honeypot, or " +
          "name a campaign when you import a file.",
      );
  return [
    figures([
      ["Active", number(stats.activeCampaigns)],
      ["Dormant", number(stats.dormantCampaigns)],
      ["Resolved", number(stats.resolvedCampaigns)],
      ["Organisations affected", number(stats.totalAffectedOrgs)],
    ]),
    card(
      ["Latest activity first", choices("Status", "status", STATUSES, status)],
      table("Campaigns", HEADINGS, data, none),
      pager(pagination),
    ),
  ];
}
