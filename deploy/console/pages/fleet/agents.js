import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { badge, muted, number, time } from "../../js/format.js";
import { field, filters } from "../../js/forms.js";
import { card, figures, pager, table } from "../../js/layout.js";
import { link } from "../../js/router.js";
import { session } from "../../js/session.js";
import { live } from "./live.js";
import { addressLink, anyOf, foreign, host, nothing, orgColumn, orgField } from "./parts.js";
import { beneath, pick, tags, toolbar } from "./parts.js";

const STATUSES = ["online", "stale", "offline"];
export const AGENT_EVENTS = ["agent_online", "agent_offline", "agent_retagged"];

/** `duty` is "enforcing" or "watching". An agent that has gone silent may have stopped since. */
export function doing(agent, duty) {
  if (agent[duty] == null) return muted("not reported");
  if (!agent[duty]) return badge(`not ${duty}`, "bad");
  return agent.status === "online" ? badge(duty, "good") : badge(`was ${duty}`);
}

async function totals({ org_id }) {
  const total = (status) => api.fleet.total("/api/agents", { status, org_id });
  const [online, stale, offline] = await Promise.all(STATUSES.map(total));
  return figures([
    ["Registered", number(online + stale + offline)],
    ["Online", number(online)],
    ["Stale", number(stale)],
    ["Offline", number(offline)],
  ]);
}

const named = ({ id, hostname, ip, org_id }) => [
  host({ agentId: id, hostname }),
  beneath(addressLink(ip, org_id)),
];

async function list(asked) {
  const { data, pagination } = await api.fleet.page("/api/agents", { ...asked, limit: 50 });
  const shown = [
    ["Host", named, "name"],
    ["Status", (agent) => [badge(agent.status), agent.lastHeartbeat && beneath("heard ", time(agent.lastHeartbeat))], "whole"],
    ["Blocks", (agent) => doing(agent, "enforcing"), "whole"],
    ["Logs", (agent) => doing(agent, "watching"), "whole"],
    orgColumn(),
    ["System", (agent) => [foreign(agent.os), beneath("agent ", foreign(agent.version))], "name"],
    ["Tags", (agent) => tags(agent.tags)],
  ];
  const advice = session.may("admin")
    ? [link("/add-host", "Add a host"), ": it takes one line in its terminal."]
    : "Ask an admin to add a host.";
  const none = nothing(asked, "/agents", "No agents yet.", advice);
  return card(null, table("Agents", shown, data, none), pager(pagination));
}

export function agents(page) {
  const { query } = page;
  const asked = pick(query, "hostname", "status", "tag");
  const { box, status } = live(page, AGENT_EVENTS, () => Promise.all([totals(query), list(asked)]));
  const fields = filters(
    field("Hostname", "hostname", { value: query.hostname }),
    anyOf("Status", "status", STATUSES, query),
    field("Tag", "tag", { value: query.tag }),
    orgField(query),
  );
  const adding = session.may("admin") && h("a", { class: "button", href: "#/add-host" }, "Add a host");
  return [toolbar(fields, status, adding), box];
}
