import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { badge, code, number, time } from "../../js/format.js";
import { action, ask, done } from "../../js/forms.js";
import { card, choices, empty, facts, pager, table } from "../../js/layout.js";
import { session } from "../../js/session.js";
import { live } from "../fleet/live.js";
import { count, foreign, host, link, pairs, pick, progress, tags, toolbar } from "../fleet/parts.js";
import { POLICY_EVENTS, compose, published, use } from "./policies.js";

const STATES = [
  ["", "All"],
  ["pending", "Pending"],
  ["fetched", "Fetched"],
  ["confirmed", "Confirmed"],
  ["failed", "Failed"],
];

export function ruleTable(rules, none) {
  const shown = [
    ["Rule", (rule) => code(rule.type)],
    ["State", (rule) => badge(rule.enabled ? "on" : "off")],
    ["Settings", (rule) => pairs(rule.config), "wide widest"],
  ];
  return table("Rules", shown, rules, none);
}

function restore({ id, version }) {
  const effect = "It is published again as the next version, for the same agents.";
  ask(`Restore ${version}?`, effect, "Restore", async () =>
    published(await api.fleet.post(`/api/policy/${id}/restore`)),
  );
}

function withdraw({ id, version }, refresh) {
  const effect =
    "Its agents fall back to the next policy that matches them, which may be an older version. " +
    "If none does, they have no policy.";
  ask(`Withdraw ${version}?`, effect, "Withdraw", async () => {
    await api.fleet.post(`/api/policy/${id}/withdraw`);
    done(`Withdrew ${version}.`);
    refresh();
  });
}

function about(policy, refresh) {
  const controls = session.may(policy.org_id ? "admin" : "operator") && [
    action("Edit a copy", () => compose(policy)),
    action("Restore", () => restore(policy)),
    !policy.withdrawnAt && action("Withdraw", () => withdraw(policy, refresh), "danger"),
  ];
  return card(
    [foreign(policy.name), controls],
    policy.description && h("p", {}, policy.description),
    facts([
      ["Version", policy.version],
      ["Status", use(policy)],
      ["Organisation", policy.org_id ?? "Global"],
      ["For", tags(policy.tags) ?? "Every agent"],
      ["Published", time(policy.createdAt)],
      policy.withdrawnAt && ["Withdrawn", time(policy.withdrawnAt)],
    ]),
  );
}

function rollout({ withdrawnAt }, reach, state = "") {
  const { targeted, fetched, confirmed, failed, agents, pagination } = reach;
  if (!targeted) {
    const why = withdrawnAt
      ? "It was withdrawn. Restore publishes it again."
      : "A newer one may have replaced it, or no agent has its organisation and tags.";
    return card("Rollout", empty("No agent gets this policy now.", why));
  }
  const shown = [
    ["Host", host, "name"],
    ["Status", (agent) => badge(agent.status)],
    ["Rollout", (agent) => badge(agent.state)],
    ["Error", (agent) => agent.error && foreign(agent.error), "wide"],
  ];
  const none = empty("No agent is in that state.", "Choose another above.");
  return card(
    ["Rollout", choices("State", "state", STATES, state)],
    h(
      "p",
      {},
      h("strong", {}, `Confirmed on ${number(confirmed)} of ${count(targeted, "agent")}.`),
      ` ${number(fetched)} fetched, ${number(failed)} failed.`,
    ),
    progress("Agents that have confirmed", confirmed, targeted),
    table("Rollout", shown, agents, none),
    pager(pagination),
  );
}

export function policy(page) {
  const path = `/api/policy/${page.params.id}`;
  const { box, status } = live(page, [...POLICY_EVENTS, "agent_retagged"], async (refresh) => {
    const [policy, reach] = await Promise.all([
      api.fleet.get(path),
      api.fleet.get(`${path}/rollout`, pick(page.query, "state")),
    ]);
    const none = empty("This policy has no rules.", "Its agents only report.");
    return [
      about(policy, refresh),
      card("Rules", ruleTable(policy.rules, none)),
      rollout(policy, reach, page.query.state),
    ];
  });
  return [toolbar(link("/policies", "← All policies"), status), box];
}
