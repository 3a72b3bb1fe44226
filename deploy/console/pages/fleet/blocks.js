import { api } from "../../js/api.js";
import { h, put } from "../../js/dom.js";
import { badge, time } from "../../js/format.js";
import { action, ask, done, field, filters, toast } from "../../js/forms.js";
import { card, pager, row, table } from "../../js/layout.js";
import { orgSelect } from "../../js/organisations.js";
import { go } from "../../js/router.js";
import { session } from "../../js/session.js";
import { live } from "./live.js";
import { anyOf, foreign, host, indicator, link, nothing, orgColumn, orgField } from "./parts.js";
import { count, hostsOf, isAddress, ownOrg, pick, rowAction, toolbar } from "./parts.js";
import { blocker } from "./wording.js";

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

/** What lifting a block ends with it: the value's other blocks, and a rule's of its /64. */
async function reach(block, isShared) {
  const { value, org_id } = block;
  const goes = (each) =>
    each.status === "active" &&
    (each.value === value || (each.createdBy === "policy" && each.value.endsWith("/64")));
  const ended = isShared
    ? [block]
    : (await api.fleet.get("/api/why", { value, org_id })).blocks.filter(goes);
  const hosts = ended.some((each) => each.scope === "fleet")
    ? await hostsOf(org_id)
    : new Set(ended.map((each) => each.agentId)).size;
  return `It ends ${count(ended.length, "block")} of ${size(value)}, on ${count(hosts, "host")}.`;
}

export function liftButton(block, refresh) {
  const { id, value, status } = block;
  const isShared = Number(value.split("/")[1]) < 64;
  const effect = [
    isShared
      ? "This ends the block of the range. Addresses in it that have blocks of their own keep them."
      : "This unblocks the address altogether. It ends fleet's block and every host's own, and " +
        "withdraws what the organisation's agents told intel of it.",
    "If others still list it on intel, agents go on blocking it, and you are told. New events " +
      "can block it again. To prevent both, put it on the allowlist.",
  ].map((text) => h("p", {}, text));
  async function lift() {
    const touched = h("p", {}, h("strong", {}, await reach(block, isShared)));
    ask(`Lift the block on ${value}?`, [touched, effect], "Lift", async () => {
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
    ask("Block all of this?", [effect], "Block all of it", () => addOrAsk({ ...block, confirm: true }));
  }
}

export function blocks(page) {
  const { query } = page;
  const asked = pick(query, "value", "status", "scope");
  const { box, status } = live(page, BLOCK_EVENTS, async (refresh) => {
    const { data, pagination } = await api.fleet.page("/api/blocks", asked);
    const receipt = ({ id, value }) => link(`/blocks/${id}`, "Receipt", {}, `Receipt for ${value}`);
    const shown = [
      ["Address", (block) => indicator(block.value), "whole"],
      ["Status", state],
      ["Scope", where, "whole"],
      orgColumn(),
      ["Reason", (block) => foreign(block.reason), "name"],
      ["By", blocker],
      ["Made", (block) => time(block.createdAt)],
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
