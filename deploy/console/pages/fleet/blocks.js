import { api } from "../../js/api.js";
import { h, put } from "../../js/dom.js";
import { badge, count, time } from "../../js/format.js";
import { action, ask, done, field, filters, toast } from "../../js/forms.js";
import { card, pager, row, table } from "../../js/layout.js";
import { orgName, orgSelect } from "../../js/organisations.js";
import { go, link } from "../../js/router.js";
import { session } from "../../js/session.js";
import { unblockingEffect } from "../start/standing.js";
import { live } from "./live.js";
import { anyOf, beneath, foreign, host, indicator, nothing, orgField, orgLine } from "./parts.js";
import { hostsOf, isAddress, ownOrg, pick, rowAction, toolbar } from "./parts.js";
import { blocker, blockReason } from "./wording.js";

const STATUSES = ["active", "lifted", "expired", "withheld"];
const SCOPES = [["fleet", "All hosts"], ["host", "One host"]];
export const BLOCK_EVENTS = [
  "block_created", "block_lifted", "host_blocks_changed", "address_unblocked",
];

export const state = ({ status, simulated }) =>
  badge(simulated ? "simulated" : status, status === "active" ? "bad" : undefined);
export const where = (block) =>
  block.scope === "host" ? h("span", { class: "only" }, "Only ", host(block)) : "All hosts";
export const expiry = ({ status, expiresAt }) =>
  status === "active" || status === "expired" ? time(expiresAt) : null;

/** How many addresses a value holds, in words, or null if it is no address or range. */
function size(value) {
  if (!isAddress(value)) return null;
  const bits = value.includes(":") ? 128 : 32;
  const free = bits - Number(value.split("/")[1] ?? bits);
  if (free < 0) return null;
  return free ? `${(2n ** BigInt(free)).toLocaleString("en")} addresses` : "1 address";
}

export function liftButton(block, refresh) {
  const { id, value, status, org_id } = block;
  const effect = [
    "What the organisation's agents told intel of it is withdrawn.",
    "If others still list it on intel, agents go on blocking it, and you are told. New events " +
      "can block it again. To prevent both, put it on the allowlist.",
  ].map((text) => h("p", {}, text));
  async function lift() {
    const standing = await api.fleet.get("/api/why", { value, org_id });
    const touched = unblockingEffect(standing, await hostsOf(org_id)).map((text) => h("p", {}, text));
    ask(`Lift the block on ${value}?`, [orgLine(org_id), touched, effect], "Lift", async () => {
      done("Block lifted.", await api.fleet.delete(`/api/blocks/${id}`));
      refresh();
    });
  }
  return status === "active" && session.may("analyst") && rowAction("Lift", value, lift);
}

async function add(query) {
  const org_id = query.org_id || (await ownOrg());
  let hosts = await hostsOf(org_id);
  const value = field("Address or range", "value", { required: true, placeholder: "203.0.113.5" });
  const org = orgSelect("Organisation", org_id, null);
  const effect = h("strong");
  function foretell() {
    const addresses = size(value.querySelector("input").value.trim()) ?? "it";
    put(effect, `This blocks ${addresses} on ${count(hosts, "host")}.`);
  }
  value.addEventListener("input", foretell);
  org?.addEventListener("change", async () => {
    const { value: chosen } = org.control;
    put(effect, "Counting hosts…");
    try {
      const total = await hostsOf(chosen);
      if (chosen !== org.control.value) return;
      hosts = total;
      foretell();
    } catch (error) {
      put(effect, error.message);
    }
  });
  foretell();
  const fields = [
    value,
    field("Reason", "reason", { required: true }),
    field("Duration, such as 30m, 24h or 7d", "duration", { required: true, value: "1h" }),
    org,
    h("p", { role: "status" }, effect, " Protected and allowlisted addresses are left out."),
  ];
  ask("New block", fields, "Block", (values) => addOrAsk({ ...values, value: values.value.trim() }));
}

async function addOrAsk(block) {
  try {
    const made = await api.fleet.post("/api/blocks", block);
    if (made.status === "withheld") toast(`Not blocked: ${made.outcome}`, "warn");
    else done("Block made. The receipt shows where it is enforced.", made);
    go(`/blocks/${made.id}`);
  } catch (error) {
    if (error.code !== "confirmation_required") throw error;
    // Without the field's name and the advice, which are for programs.
    const effect = h("p", {}, error.message.replace(/^value: | If you mean .*/g, ""));
    ask("Block all of this?", [orgLine(block.org_id), effect], "Block all of it", () => addOrAsk({ ...block, confirm: true }));
  }
}

export function blocks(page) {
  const { query } = page;
  const asked = pick(query, "value", "status", "scope");
  const { box, status } = live(page, BLOCK_EVENTS, async (refresh) => {
    const { data, pagination } = await api.fleet.page("/api/blocks", asked);
    const receipt = ({ id, value }) => link(`/blocks/${id}`, "Receipt", {}, `Receipt for ${value}`);
    const shown = [
      ["Address", (block) => indicator(block.value, block.org_id), "whole"],
      ["Status", state],
      ["Scope", (block) => [where(block), session.may("operator") && beneath(foreign(orgName(block.org_id)))], "name"],
      ["Reason", (block) => [foreign(blockReason(block)), beneath(blocker(block), ", ", time(block.createdAt))], "name"],
      ["Expiry", expiry],
      ["Actions", (block) => row(liftButton(block, refresh), receipt(block)), "num actions"],
    ];
    const advice = "An analyst can block an address by hand, and a policy can do so by itself.";
    const none = nothing(asked, "/blocks", "Nothing has been blocked.", advice);
    return card(null, table("Blocks", shown, data, none), pager(pagination));
  });
  const fields = filters(
    field("Value", "value", { value: query.value }),
    anyOf("Status", "status", STATUSES, query),
    anyOf("Scope", "scope", SCOPES, query),
    orgField(query),
  );
  const adding = session.may("analyst") && action("New block", () => add(query), "primary");
  const spared = link("/fleet-allowlist", "Fleet's allowlist", { org_id: query.org_id });
  return [toolbar(fields, status, spared, adding), box];
}
