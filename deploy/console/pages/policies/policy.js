import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { badge, count, muted, number, time } from "../../js/format.js";
import { action, ask, dialog, done } from "../../js/forms.js";
import { card, choices, empty, facts, load, notice, pager, row, table } from "../../js/layout.js";
import { orgName } from "../../js/organisations.js";
import { go, link } from "../../js/router.js";
import { session } from "../../js/session.js";
import { live } from "../fleet/live.js";
import { foreign, host, pick, progress, tags, toolbar } from "../fleet/parts.js";
import { draftOf } from "./compose.js";
import { ordinal, repeated } from "./history.js";
import { USE_EVENTS, use } from "./policies.js";
import { outcome, shares } from "./preview.js";
import { review } from "./review.js";
import { otherSettings, sentence, simulates } from "./sentences.js";

export function ruleTable(rules, none) {
  const reading = (rule) => {
    const others = otherSettings(rule).join(", ");
    return [foreign(sentence(rule)), others !== "" && muted(" Unknown settings: ", foreign(others), ".")];
  };
  const state = (rule) => (simulates(rule) ? badge("simulated") : badge(rule.enabled ? "on" : "off"));
  const shown = [
    ["State", state],
    ["Rule", reading, "rule-sentence"],
  ];
  return table("Rules", shown, rules, none);
}

function republish(title, effect, reviewed) {
  dialog(title, (close) => [h("p", {}, effect), reviewed.node, row(action("Cancel", close))]);
}

function restore(policy) {
  const commit = () => api.fleet.post(`/api/policy/${policy.id}/restore`);
  const effect = "It is published again as the next version, for the same agents.";
  republish(`Restore ${policy.version}?`, effect, review(draftOf(policy), "Restore", commit));
}

function promote(policy) {
  const effect = "It is published as the next version, without its tags.";
  const draft = { ...draftOf(policy), tags: [] };
  republish(`Promote ${policy.version} to all agents?`, effect, review(draft, "Promote"));
}

/** What the rules of `next` would have done in the place of those of `policy`. */
async function tryInstead(policy, next) {
  const preview = await api.fleet.post("/api/policy/preview", { ...draftOf(policy), rules: next.rules });
  const others = preview.replaces.some((each) => each.policyId !== policy.id);
  return [
    outcome(preview),
    others && muted("This preview also counts agents that get another policy, and would keep it."),
    !policy.org_id && muted("It was tried on your own organisation's events alone."),
  ];
}

async function fallback(policy, { policyId }, earlier, isOnly) {
  const next = await api.fleet.get(`/api/policy/${policyId}`);
  const rolledBack = earlier && ordinal(earlier) < ordinal(next) && ordinal(next) < ordinal(policy);
  return [
    rolledBack &&
      notice("warn", `${policy.version} went back to ${earlier.version} from ${next.version}. Withdrawing it brings ${next.version} back.`),
    h("h3", {}, `The rules of ${next.version}`),
    ruleTable(next.rules, muted("It has no rules, so its agents only report.")),
    isOnly && load(() => tryInstead(policy, next)),
  ];
}

async function withdraw(policy, refresh) {
  const { id, version, org_id } = policy;
  const [{ targeted, fallbacks }, history] = await Promise.all([
    api.fleet.get(`/api/policy/${id}/rollout`),
    api.fleet.get("/api/policy", { org_id, limit: 200 }),
  ]);
  const describe = (each) => each.version && fallback(policy, each, repeated(policy, history), fallbacks.length === 1);
  const effect = [
    h("p", {}, `This touches ${count(targeted, "agent")}.`),
    shares(fallbacks, { policy: "would fall back to", none: "would have no policy" }),
    fallbacks.some((each) => !each.version) &&
      notice("warn", "An agent with no policy blocks attackers only by its own overrides."),
    await Promise.all(fallbacks.map(describe)),
  ];
  ask(`Withdraw ${version}?`, effect, "Withdraw", async () => {
    await api.fleet.post(`/api/policy/${id}/withdraw`);
    done(`Withdrew ${version}.`);
    refresh();
  });
}

function about(policy, refresh) {
  const edit = (query) => () => go("/policies/new", { from: policy.id, ...query });
  const isCanary = policy.tags.length > 0;
  const own = session.may(policy.org_id ? "admin" : "operator") && [
    isCanary && !policy.withdrawnAt && action("Promote to all", () => promote(policy)),
    !policy.inUse && action("Restore", () => restore(policy)),
    !policy.withdrawnAt && action("Withdraw", () => withdraw(policy, refresh), "danger"),
  ];
  const copies = session.may("admin") && [
    action("Edit a copy", edit({})),
    !isCanary && action("Start a canary", edit({ canary: 1 })),
  ];
  return card(
    [foreign(policy.name), copies, own],
    policy.description && h("p", {}, policy.description),
    facts([
      ["Version", policy.version],
      ["Status", use(policy)],
      ["Organisation", policy.org_id ? orgName(policy.org_id) : "Every organisation"],
      ["For", tags(policy.tags) ?? "Every agent"],
      ["Published", time(policy.createdAt)],
      policy.withdrawnAt && ["Withdrawn", time(policy.withdrawnAt)],
    ]),
  );
}

/** Fleet's `fetched` includes the agents that went further. */
function states({ targeted, fetched, confirmed, failed }) {
  return [
    ["", "All", targeted],
    ["pending", "Pending", targeted - fetched],
    ["fetched", "Fetched", fetched - confirmed - failed],
    ["confirmed", "Confirmed", confirmed],
    ["failed", "Failed", failed],
  ].map(([state, label, agents]) => [state, `${label} ${number(agents)}`]);
}

function rollout({ withdrawnAt }, reach, state = "") {
  const { targeted, confirmed, agents, pagination } = reach;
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
    ["Rollout", choices("State", "state", states(reach), state)],
    h("p", {}, h("strong", {}, `Confirmed on ${number(confirmed)} of ${count(targeted, "agent")}.`)),
    progress("Agents that have confirmed", confirmed, targeted),
    table("Rollout", shown, agents, none),
    pager(pagination),
  );
}

export function policy(page) {
  const path = `/api/policy/${page.params.id}`;
  const { box, status } = live(page, USE_EVENTS, async (refresh) => {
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
