import { api } from "../../js/api.js";
import { h, put } from "../../js/dom.js";
import { NONE, badge, code, count, number, time } from "../../js/format.js";
import { action, ask, done, field } from "../../js/forms.js";
import { card, columns, empty, facts, figures, notice } from "../../js/layout.js";
import { go, link } from "../../js/router.js";
import { session } from "../../js/session.js";
import { ACTION_EVENTS, actionTable } from "./actions.js";
import { AGENT_EVENTS, doing } from "./agents.js";
import { candidates, policyFor } from "./assignment.js";
import { live } from "./live.js";
import { addressLink, foreign, label, orgFact, splitTags, tags, toolbar } from "./parts.js";
import { POLICY_EVENTS } from "../policies/policies.js";
import { ruleTable } from "../policies/policy.js";
import { eventTable } from "./threats.js";
import { actionName, eventName, span } from "./wording.js";

const EVENTS = [
  ...AGENT_EVENTS,
  ...POLICY_EVENTS,
  ...ACTION_EVENTS,
  "threats_reported",
  "overrides_changed",
];
const percent = (value) => (value == null ? NONE : `${Math.round(value)}%`);

async function retag(agent, refresh) {
  const policies = await candidates(agent.org_id);
  const control = field("Tags, with commas between", "tags", { value: agent.tags.join(", ") });
  const effect = h("p", { role: "status" });
  function foretell() {
    const policy = policyFor(policies, splitTags(control.querySelector("input").value));
    const gets = policy
      ? ["the policy ", foreign(policy.name), ` (${policy.version}).`]
      : "no policy.";
    put(effect, "With these tags it gets ", gets);
  }
  control.addEventListener("input", foretell);
  foretell();
  ask("Edit tags", [control, effect], "Save", async (values) => {
    await api.fleet.patch(`/api/agents/${agent.id}`, { tags: splitTags(values.tags) });
    done("Tags saved.");
    refresh();
  });
}

async function remove(agent) {
  const total = (path, query) => api.fleet.total(path, { agentId: agent.id, ...query });
  const [blocks, held, events] = await Promise.all([
    total("/api/blocks", { scope: "host", status: "active" }),
    total("/api/actions", { status: "active" }),
    total("/api/threats"),
  ]);
  const warning = [
    `Removal is final. The host stops enforcing all blocks, with ${number(blocks)} of its own, and ` +
      "does not enrol again until it is told to on the host.",
    held > 0 && `It has ${count(held, "action")} in force, which can then no longer be undone from here.`,
    `Its key stops working at once. Fleet keeps its ${count(events, "event")}.`,
  ].map((text) => text && h("p", {}, text));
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

const entry = (name, ...body) => h("div", {}, h("dt", {}, name), h("dd", {}, body));
const values = (name, list, show, none = NONE) =>
  entry(name, list.length ? list.map((each, n) => [n > 0 && ", ", show(each)]) : none);

function abilities({ capabilities }) {
  if (!capabilities) {
    return card("What it watches and may do", h("p", {}, "The agent has not said yet."));
  }
  const { detects, actions, conditions, logs, rules } = capabilities;
  const left = ([reason, n]) => h("div", { class: "muted" }, `${number(n)} skipped: `, foreign(reason));
  const family = ([name, { loaded, skipped }]) =>
    entry(`${label(name)} rules`, `${number(loaded)} loaded`, Object.entries(skipped).map(left));
  const watches = [
    values("Logs", logs, code, "None"),
    values("Detects", detects, (type) => foreign(eventName(type)), "Nothing"),
    Object.entries(rules).map(family),
  ];
  const may = [
    values("Responses that its host allows", actions, (name) => foreign(actionName(name)), "None"),
    entry("Custom rules", conditions ? "It evaluates them." : "They do nothing here."),
  ];
  return columns(
    card("What it watches", h("dl", { class: "stack" }, watches)),
    card("What it may do", h("dl", { class: "stack" }, may)),
  );
}

function spared({ addresses, neverBlock, vouches }, org_id) {
  const linked = (value) => addressLink(value, org_id);
  return card(
    "What it spares",
    h(
      "dl",
      { class: "stack" },
      values("Own addresses", addresses, linked),
      values("Never blocks", neverBlock, linked),
    ),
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
      ["Address", addressLink(agent.ip, agent.org_id)],
      ["System", foreign(agent.os)],
      ["Agent version", foreign(agent.version)],
      orgFact(agent),
      ["Tags", tags(agent.tags)],
      ["Registered", time(agent.registeredAt)],
      ["Policy in use", agent.activePolicyVersion],
    ]),
  );
}

function rules({ policyId, policyVersion, rules, overrides }, { id, policyError }) {
  const edit = session.may("admin") && link(`/agents/${id}/overrides`, "Edit overrides");
  const source = policyId && link(`/policies/${policyId}`, `Policy ${policyVersion}`);
  const none = empty("No rules apply to this agent.", link("/policies", "See the policies"), ".");
  return card(
    ["Rules", overrides.length > 0 && badge(count(overrides.length, "override")), source, edit],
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
        ["Uptime", agent.uptime == null ? NONE : span(agent.uptime)],
      ]),
      rules(policy, agent),
      abilities(agent),
      spared(agent, agent.org_id),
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
