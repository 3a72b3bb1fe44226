import { api } from "../../js/api.js";
import { h, put } from "../../js/dom.js";
import { badge, code, muted, time } from "../../js/format.js";
import { ask, copy, done, field, form, select } from "../../js/forms.js";
import { card, empty, load, notice, pager, table } from "../../js/layout.js";
import { orgSelect } from "../../js/organisations.js";
import { link } from "../../js/router.js";
import { AGENT_EVENTS, doing } from "./agents.js";
import { candidates, policyFor } from "./assignment.js";
import { installLine } from "./installline.js";
import { live } from "./live.js";
import { addressLink, foreign, host, linkedOrg, orgColumn, ownOrg, rowAction } from "./parts.js";
import { splitTags, tags } from "./parts.js";

const LIVES = [
  ["3600", "1 hour"],
  ["86400", "24 hours"],
  ["604800", "7 days"],
  ["2592000", "30 days"],
  ["7776000", "90 days"],
];
const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];
const isLocal = (url) => LOOPBACK.includes(new URL(url).hostname);

/** The private authority that hosts are to trust, and fleet's key. A browser cannot read either. */
async function trustFor(url) {
  if (url.startsWith("https://")) return (await fetch("trust.json")).json();
  if (URL.canParse(url) && isLocal(url)) return {};
  throw new Error("Hosts run as root what they fetch, so fleet's address must begin with https://.");
}

async function policyNote(org_id, wanted) {
  const policy = policyFor(await candidates(org_id), wanted);
  if (policy) {
    const name = link(`/policies/${policy.id}`, foreign(policy.name));
    return h("p", {}, "New hosts get the policy ", name, ` (${policy.version}).`);
  }
  const starter = link("/policies/new", "Publish the starter policy", { starter: 1, org_id: linkedOrg(org_id) });
  return notice("warn", "No policy applies to these hosts, so no rule will block attackers. ", starter);
}

function instructions(made, url, pin) {
  const line = installLine(url, made.token, pin);
  return card(
    ["Run this on each host", copy(line, "Copy the line")],
    h("pre", { class: "line" }, line),
    h("p", {}, "It expires ", time(made.expiresAt), " and is shown only now. Root needs no sudo."),
    isLocal(url) &&
      notice(
        "warn",
        `Only this machine can reach ${url}. For other hosts, start Vedette with `,
        code("vedette up --host ADDRESS"),
        " and give that address above.",
      ),
    !pin &&
      !isLocal(url) &&
      muted(
        "Hosts must already trust fleet's certificate. If they do not, ",
        code("vedette agents installer"),
        " prints a line that brings the authority along.",
      ),
  );
}

/** `since` is by fleet's clock, since this browser's may be wrong. */
function arrivals(page, org_id, since) {
  const { box, status } = live(page, AGENT_EVENTS, async () => {
    const newest = await api.fleet.get("/api/agents", { org_id, limit: 50 });
    const shown = [
      ["Host", (agent) => host({ agentId: agent.id, hostname: agent.hostname }), "name"],
      ["Status", (agent) => badge(agent.status)],
      ["Blocks", (agent) => doing(agent, "enforcing"), "whole"],
      ["Logs", (agent) => doing(agent, "watching"), "whole"],
      ["Address", (agent) => addressLink(agent.ip, agent.org_id)],
      ["Tags", (agent) => tags(agent.tags)],
    ];
    const added = newest.filter((agent) => Date.parse(agent.registeredAt) >= since);
    const none = empty("Waiting for a host.", "It appears here once the line has run.");
    return table("New hosts", shown, added, none);
  });
  return card(["New hosts", status], box);
}

function revoke(installer, onRevoked) {
  const effect = h("p", {}, "Its line stops working at once. The hosts that it added stay.");
  ask("Revoke this installer?", [effect], "Revoke", async () => {
    await api.fleet.delete(`/api/installers/${installer.id}`);
    done("The installer is revoked.");
    onRevoked(installer.id);
  });
}

async function inForce(query, onRevoked) {
  const { data, pagination } = await api.fleet.page("/api/installers", { page: query.page });
  const button = (each) => {
    const subject = `the installer of ${new Date(each.createdAt).toLocaleString()}`;
    return rowAction("Revoke", subject, () => revoke(each, onRevoked), "danger");
  };
  const shown = [
    ["Made", (each) => time(each.createdAt)],
    ["Expires", (each) => time(each.expiresAt)],
    ["Fleet's address", (each) => code(each.url)],
    ["Tags", (each) => tags(each.tags)],
    orgColumn(),
    ["Actions", button, "num"],
  ];
  const none = empty("No installer is in force.", "Make one above to add a host.");
  return [table("Installers", shown, data, none), pager(pagination)];
}

export async function addHost({ query, signal }) {
  const own = await ownOrg();
  const list = load(() => inForce(query, onRevoked));
  const note = h("div", {}, await policyNote(own, []));
  const result = h("div", { class: "stack", tabindex: -1 });
  let shown = new AbortController();
  let latest;

  function onRevoked(id) {
    if (id === latest?.id) latest.line.remove();
    list.reload();
  }

  async function make(values) {
    const url = values.url.trim().replace(/\/+$/, "");
    const { authority, pin } = await trustFor(url);
    const { org_id = own } = values;
    const wanted = splitTags(values.tags);
    const expiresInSeconds = Number(values.expiresInSeconds);
    put(note, await policyNote(org_id, wanted));
    const asked = { url, authority, tags: wanted, expiresInSeconds, org_id };
    const made = await api.fleet.post("/api/installers", asked);

    shown.abort();
    shown = new AbortController();
    const until = AbortSignal.any([signal, shown.signal]);
    const since = Date.parse(made.expiresAt) - expiresInSeconds * 1000;
    const line = instructions(made, url, pin);
    latest = { id: made.id, line };
    put(result, line, arrivals({ signal: until, query: { org_id } }, org_id, since)).focus();
    list.reload();
  }

  const org = orgSelect("Organisation", own, null);
  org?.addEventListener("change", () => {
    const { value, form } = org.control;
    put(note, load(() => policyNote(value, splitTags(form.elements.tags.value))));
  });
  const fields = h(
    "div",
    { class: "fields" },
    field("Tags, with commas between (optional)", "tags", { placeholder: "web, production" }),
    select("The line works for", "expiresInSeconds", LIVES, "86400"),
    field("Fleet's address, as hosts reach it", "url", { value: api.fleet.url, required: true }),
    org,
  );
  const about = muted("An installer is one line that puts the agent on any number of Linux hosts.");
  return [
    card("New installer", about, form([fields, note], "Make the installer", make)),
    result,
    card("Installers in force", list),
  ];
}
