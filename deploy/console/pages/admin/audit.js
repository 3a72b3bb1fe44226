// Who changed or read what. Each service keeps a log of its own.

import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { badge, code } from "../../js/format.js";
import { field, filters, select } from "../../js/forms.js";
import { card, choices, empty, load, pager, table } from "../../js/layout.js";
import { orgSelect } from "../../js/organisations.js";
import { details, hostnames, subject } from "./entries.js";
import { moment } from "./parts.js";

const SERVICES = { account: "Account", fleet: "Fleet", intel: "Intel" };
const ACTIONS = { create: "created", update: "changed", delete: "deleted", query: "read" };

const headings = (hosts) => [
  ["When", (each) => moment(each.timestamp), "moment"],
  ["Who", (each) => h("span", { title: each.apiKey }, each.actor ?? each.apiKey)],
  ["Action", (each) => badge(ACTIONS[each.action], each.action === "delete" ? "warn" : "plain")],
  ["What", subject],
  ["Details", (each) => h("bdi", { title: `${each.id}: ${each.details}` }, details(each, hosts))],
  ["From", (each) => code(each.ip)],
];

export function audit({ query }) {
  const deployed = Object.entries(SERVICES).filter(([name]) => api[name]);
  const [service] = deployed.find(([name]) => name === query.service) ?? deployed[0];
  const { action, since, org_id, page } = query;
  const entries = load(async () => {
    const { data, pagination } = await api[service].page("/api/audit-log", { action, since, org_id, page });
    const filtered = action || since || org_id;
    const none = filtered
      ? empty("No entry matches", "Widen the filters, or look in another service's log.")
      : empty("No entries yet", "Each change is recorded here, with who made it.");
    return [table("Audit log", headings(await hostnames(data)), data, none), pager(pagination)];
  });
  return [
    h("div", {}, choices("Service", "service", deployed, service)),
    filters(
      select("Action", "action", [["", "any"], ...Object.entries(ACTIONS)], action),
      field("Since (UTC)", "since", { type: "date", value: since }),
      orgSelect("Organisation", org_id),
    ),
    card(null, entries),
  ];
}
