import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { badge, code, muted, number, time } from "../../js/format.js";
import { card, empty, facts, notice, table } from "../../js/layout.js";
import { BLOCK_EVENTS, expiry, liftButton, state } from "./blocks.js";
import { live } from "./live.js";
import { count, foreign, host, indicator, link, orgFact, progress, toolbar } from "./parts.js";

const CHANGES = { active: "Blocked", lifted: "Lifted", expired: "Ended" };

function remainder({ total, confirmed, waiting }) {
  const left = total - confirmed;
  if (!left) return ".";
  if (left > waiting.length) return `; these are the first ${waiting.length} of the rest.`;
  const offline = waiting.every((agent) => agent.status === "offline");
  const these = left === 1 ? "this one is" : `these ${number(left)} are`;
  return `; ${these} ${offline ? "offline" : "yet to confirm"}.`;
}

function receipt({ status, receipt }) {
  if (!receipt) return empty("There is no receipt.", "This block was not sent to any agent.");
  const { total, confirmed, waiting, version } = receipt;
  if (!total) return empty("This organisation has no agents.", "Register one to carry it out.");
  const reach = `${CHANGES[status]} on ${number(confirmed)} of ${count(total, "agent")}`;
  const shown = [["Host", host, "name"], ["Status", (agent) => badge(agent.status)]];
  return [
    h("p", {}, h("strong", {}, reach), remainder(receipt)),
    progress("Agents that have confirmed", confirmed, total),
    table("Agents that have not confirmed", shown, waiting, null),
    muted("An agent confirms by reporting bundle ", code(version), " or later in a heartbeat."),
  ];
}

export function block(page) {
  const { box, status } = live(page, BLOCK_EVENTS, async (refresh) => {
    const block = await api.fleet.get(`/api/blocks/${page.params.id}`);
    const events = link("/threats", "Its events", { indicator: block.value });
    return [
      block.warnings.map((warning) => notice("warn", warning)),
      card(
        [indicator(block.value), events, liftButton(block, refresh)],
        facts([
          ["Status", state(block)],
          ["Reason", foreign(block.reason)],
          block.outcome && ["Outcome", foreign(block.outcome)],
          orgFact(block),
          ["By", block.createdBy],
          block.agentId && ["Set off by", link(`/agents/${block.agentId}`, "This agent")],
          ["Made", time(block.createdAt)],
          ["Expiry", expiry(block)],
        ]),
      ),
      card("Receipt", receipt(block)),
    ];
  });
  return [toolbar(link("/blocks", "← All blocks"), status), box];
}
