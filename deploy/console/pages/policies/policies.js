import { api } from "../../js/api.js";
import { badge, muted, number, time } from "../../js/format.js";
import { action, filters } from "../../js/forms.js";
import { card, pager, table } from "../../js/layout.js";
import { go, link } from "../../js/router.js";
import { session } from "../../js/session.js";
import { live } from "../fleet/live.js";
import { beneath, foreign, nothing, orgColumn, orgField, pick, tags, toolbar } from "../fleet/parts.js";
import { repeated } from "./history.js";

export const POLICY_EVENTS = ["policy_created", "policy_withdrawn"];
/** A policy with tags is in use only while an agent has them, so agents change the marks too. */
export const USE_EVENTS = [...POLICY_EVENTS, "agent_online", "agent_offline", "agent_retagged"];

export function use({ inUse, withdrawnAt }) {
  if (withdrawnAt) return badge("withdrawn", "warn");
  return inUse ? badge("in use", "good") : muted("unused");
}

/** What tells versions of one name apart. */
function origin(policy, history) {
  const earlier = repeated(policy, history);
  const marks = [policy.tags.length > 0 && "canary", earlier && `same as ${earlier.version}`].filter(Boolean);
  return marks.length > 0 && beneath(marks.join(", "));
}

export function policies(page) {
  const { query } = page;
  const asked = pick(query);
  const { org_id } = query;
  const { box, status } = live(page, USE_EVENTS, async () => {
    const { data, pagination } = await api.fleet.page("/api/policy", asked);
    const shown = [
      ["Version", (policy) => policy.version],
      ["Policy", (policy) => [link(`/policies/${policy.id}`, foreign(policy.name)), origin(policy, data)], "wide"],
      ["Status", use],
      orgColumn(),
      ["For", (policy) => tags(policy.tags) ?? "Every agent", "name"],
      ["Published", (policy) => time(policy.createdAt)],
      ["Rules", (policy) => number(policy.rules.length), "num"],
    ];
    const starter = link("/policies/new", "Begin with the starter policy", { starter: 1, org_id });
    const advice = session.may("admin")
      ? [starter, ", which blocks password guessing and web attacks. You see a preview first."]
      : "An admin can publish one to tell agents what to block.";
    const none = nothing({ page: query.page }, "/policies", "No policies yet.", advice);
    return card("History", table("Policies", shown, data, none), pager(pagination));
  });
  const add = () => go("/policies/new", { org_id });
  const fields = session.may("operator") && filters(orgField(query));
  return [
    toolbar(fields, status, session.may("admin") && action("New policy", add, "primary")),
    box,
  ];
}
