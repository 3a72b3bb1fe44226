import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { badge, count, muted, number, time } from "../../js/format.js";
import { card, empty, facts, notice, table } from "../../js/layout.js";
import { link } from "../../js/router.js";
import { BLOCK_EVENTS, expiry, liftButton, state, where } from "./blocks.js";
import { live } from "./live.js";
import { foreign, host, indicator, linkedOrg, orgFact, progress, toolbar } from "./parts.js";
import { blocker, blockReason } from "./wording.js";

const CHANGES = { active: "Blocked", lifted: "Lifted", expired: "Ended" };

// Each state of a receipt, with its name for a block in force and for the end of one.
const STATES = [
  ["notEnforcing", "Not enforcing", "Not in effect", "bad"],
  ["waiting", "Waiting", "Waiting", "warn"],
  ["spared", "Spared", "Spared", "plain"],
  ["enforced", "Enforced", "In effect", "good"],
];

function group(name, tone, agents, total) {
  const shown = [
    ["Host", host, "name third"],
    ["Status", (agent) => badge(agent.status)],
    ["Reason", (agent) => foreign(agent.reason), "wide"],
  ];
  return [
    h("h3", {}, badge(`${name}: ${number(total)}`, tone)),
    table(name, shown, agents, null),
    total > agents.length && muted(`These are the first ${number(agents.length)}.`),
  ];
}

function receipt({ status, receipt }) {
  if (!receipt) {
    const why = status === "withheld" ? "It was sent to no agent." : "Fleet sent no word of its end.";
    return empty("There is no receipt.", why);
  }
  const { total, confirmed, counts } = receipt;
  if (!total) return empty("No agent carries this out.", "The organisation has none.");
  const reach = `${CHANGES[status]} on ${number(confirmed)} of ${count(total, "agent")}.`;
  const groups = STATES.filter(([key]) => counts[key]).map(([key, inForce, ended, tone]) =>
    group(status === "active" ? inForce : ended, tone, receipt[key], counts[key]),
  );
  return [
    h("p", {}, h("strong", {}, reach)),
    progress("Agents on which it has taken effect", confirmed, total),
    groups,
  ];
}

export function block(page) {
  const { box, status } = live(page, BLOCK_EVENTS, async (refresh) => {
    const block = await api.fleet.get(`/api/blocks/${page.params.id}`);
    const events = link("/threats", "Its events", { indicator: block.value, org_id: linkedOrg(block.org_id) });
    const cause =
      block.scope === "fleet" && block.agentId && link(`/agents/${block.agentId}`, "This agent");
    return [
      block.warnings.map((warning) => notice("warn", warning)),
      card(
        [indicator(block.value, block.org_id), events, liftButton(block, refresh)],
        facts([
          ["Status", state(block)],
          ["Scope", where(block)],
          ["Reason", foreign(blockReason(block))],
          block.outcome && ["Outcome", foreign(block.outcome)],
          orgFact(block),
          ["By", blocker(block)],
          cause && ["Set off by", block.hostname ? host(block) : cause],
          ["Made", time(block.createdAt)],
          ["Expiry", expiry(block)],
        ]),
      ),
      card("Receipt", receipt(block)),
    ];
  });
  return [toolbar(link("/blocks", "← All blocks"), status), box];
}
