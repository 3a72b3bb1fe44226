import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { NONE, badge, code, number, time } from "../../js/format.js";
import { action, ask, done, field } from "../../js/forms.js";
import { card, empty, facts, figures, notice, row } from "../../js/layout.js";
import { go } from "../../js/router.js";
import { session } from "../../js/session.js";
import { ACTION_EVENTS, actionTable } from "./actions.js";
import { AGENT_EVENTS, doing } from "./agents.js";
import { live } from "./live.js";
import { count, foreign, link, orgFact, splitTags, tags, toolbar } from "./parts.js";
import { POLICY_EVENTS } from "../policies/policies.js";
import { ruleTable } from "../policies/policy.js";
import { eventTable } from "./threats.js";

const EVENTS = [
  ...AGENT_EVENTS,
  ...POLICY_EVENTS,
  ...ACTION_EVENTS,
  "threats_reported",
  "overrides_changed",
];
const percent = (value) => (value == null ? NONE : `${Math.round(value)}%`);

function uptime(seconds) {
  if (seconds == null) return NONE;
  if (seconds >= 86400) return count(Math.floor(seconds / 86400), "day");
  if (seconds >= 3600) return count(Math.floor(seconds / 3600), "hour");
  return `${Math.floor(seconds / 60)} min`;
}

function retag(agent, refresh) {
  const fields = [
    field("Tags, with commas between", "tags", { value: agent.tags.join(", ") }),
    "Tags decide which policy the agent gets.",
  ];
  ask("Edit tags", fields, "Save", async (values) => {
    await api.fleet.patch(`/api/agents/${agent.id}`, { tags: splitTags(values.tags) });
    done("Tags saved.");
    refresh();
  });
}

function remove(agent) {
  const warning = [
    "Removal is final. The agent drops its blocks, and does not enrol again until it is told to " +
      "on the host.",
    "Its key stops working at once. Its events stay.",
  ].map((text) => h("p", {}, text));
  ask(`Remove ${agent.hostname}?`, warning, "Remove", async () => {
    await api.fleet.delete(`/api/agents/${agent.id}`);
    done("Agent removed.");
    go("/agents");
  });
}

function troubles({ enforcing, enforcementError, watching, watchError, problems }) {
  // One enforcer or log can fail while another works, so an error may come with either state.
  const trouble = (works, error, stopped, partly) =>
    (works === false || Boolean(error)) &&
    notice(works === false ? "bad" : "warn", works === false ? stopped : partly, " ", foreign(error));
  return [
    trouble(enforcing, enforcementError, "It is not enforcing blocks.", "An enforcer fails."),
    trouble(watching, watchError, "It is not watching its logs.", "A log cannot be read."),
    problems.map((problem) => notice("warn", foreign(problem))),
  ];
}

const values = (label, list) =>
  h("div", {}, h("dt", {}, label), h("dd", {}, list.length ? row(list.map(code)) : NONE));

function abilities({ capabilities }) {
  if (!capabilities) return card("What it can do", h("p", {}, "It reports no capabilities."));
  const { detects, actions, conditions, logs, rules } = capabilities;
  const left = ([reason, n]) => h("div", { class: "muted" }, `${number(n)} skipped: `, foreign(reason));
  const family = ([name, { loaded, skipped }]) => {
    const counts = [`${number(loaded)} loaded`, Object.entries(skipped).map(left)];
    return h("div", {}, h("dt", {}, `Rules: ${name}`), h("dd", {}, counts));
  };
  const lists = [values("Detects", detects), values("Allowed actions", actions), values("Logs", logs)];
  return card(
    "What it can do",
    h("dl", { class: "stack" }, lists, Object.entries(rules).map(family)),
    !conditions && h("p", {}, "It evaluates no conditions, so custom rules do nothing here."),
  );
}

function spared({ addresses, neverBlock, vouches }) {
  return card(
    "What it spares",
    h("dl", { class: "stack" }, values("Own addresses", addresses), values("Never block", neverBlock)),
    !vouches && h("p", {}, "It vouches for nobody: a sign-in here does not make an address known."),
  );
}

function about(agent, refresh) {
  const controls = session.may("admin") && [
    action("Edit tags", () => retag(agent, refresh)),
    action("Remove", () => remove(agent), "danger"),
  ];
  return card(
    [foreign(agent.hostname), controls],
    facts([
      ["Status", badge(agent.status)],
      ["Blocks", doing(agent, "enforcing")],
      ["Logs", doing(agent, "watching")],
      ["Last heartbeat", time(agent.lastHeartbeat)],
      ["Address", code(agent.ip)],
      ["System", foreign(agent.os)],
      ["Agent version", foreign(agent.version)],
      orgFact(agent),
      ["Tags", tags(agent.tags)],
      ["Registered", time(agent.registeredAt)],
      ["Policy in use", agent.activePolicyVersion],
      ["Bundle in use", agent.bundleVersion && code(agent.bundleVersion)],
      ["ID", code(agent.id)],
    ]),
  );
}

function rules({ policyId, policyVersion, rules, overrides }, { policyError }) {
  const source = policyId && link(`/policies/${policyId}`, `Policy ${policyVersion}`);
  const none = empty("No rules apply to this agent.", link("/policies", "See the policies"), ".");
  return card(
    ["Rules", overrides.length > 0 && badge(count(overrides.length, "override")), source],
    policyError && notice("warn", "The agent cannot carry it all out: ", foreign(policyError)),
    ruleTable(rules, none),
  );
}

export function agent(page) {
  const agentId = page.params.id;
  const { box, status } = live(page, EVENTS, async (refresh) => {
    const [agent, policy, events, taken] = await Promise.all([
      api.fleet.get(`/api/agents/${agentId}`),
      // Without `peek`, looking would count as the agent's own fetch.
      api.fleet.get(`/api/policy/agent/${agentId}`, { peek: true }),
      api.fleet.get("/api/threats", { agentId, limit: 10 }),
      api.fleet.get("/api/actions", { agentId, limit: 10 }),
    ]);
    const none = empty("No events from this agent.", "They appear here as it reports them.");
    return [
      troubles(agent),
      about(agent, refresh),
      figures([
        ["Threats in 24 hours", number(agent.recentThreats)],
        ["CPU", percent(agent.cpu)],
        ["Memory", percent(agent.memory)],
        ["Uptime", uptime(agent.uptime)],
      ]),
      rules(policy, agent),
      abilities(agent),
      spared(agent),
      taken.length > 0 &&
        card(
          ["Latest actions", link("/actions", "All its actions", { agentId })],
          actionTable(taken, null, refresh, { hosts: false }),
        ),
      card(
        ["Latest threats", link("/threats", "All from this agent", { agentId })],
        eventTable(events, none, { hosts: false }),
      ),
    ];
  });
  return [toolbar(link("/agents", "← All agents"), status), box];
}
