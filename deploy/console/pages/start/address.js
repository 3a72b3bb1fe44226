// An address's whole story across intel and fleet, as `vedette why` tells it.

import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { forPeople, sentence } from "../../js/errors.js";
import { badge, code, count, muted, number, time, words } from "../../js/format.js";
import { action, copy, filters } from "../../js/forms.js";
import { card, empty, load, notice, pager, row, table } from "../../js/layout.js";
import { orgSelect } from "../../js/organisations.js";
import { link, redraw } from "../../js/router.js";
import { session } from "../../js/session.js";
import { foreign, host } from "../fleet/parts.js";
import { blockReason } from "../fleet/wording.js";
import { evidence, lookUp } from "./evidence.js";
import { fetchSoon } from "./parts.js";
import { covers, verdictOn } from "./standing.js";
import { allowlists, askToAllow, askToBlock, askToUnblock } from "./verbs.js";

const MOST_LISTINGS = 5;
const MOST_HOSTS = 3;
const SIGN_INS = ["sign_in", "suspicious_sign_in"];

const ending = (iso) => (iso ? time(iso) : "never");

function blockEnd({ status, simulated, endedAt, expiresAt }) {
  if (status === "withheld" && !simulated) return null;
  return ending(status === "lifted" ? endedAt : expiresAt);
}

const BLOCKS = [
  ["Blocked on", (block) => (block.scope === "host" ? host(block) : "All hosts")],
  ["Value", (block) => code(block.value)],
  ["Status", ({ simulated, status }) => (status === "active" ? badge(status, "bad") : badge(simulated ? "simulated" : status))],
  ["Since", (block) => time(block.createdAt)],
  ["Ends", blockEnd],
  ["By", ({ policyVersion, createdBy }) => foreign(policyVersion ? `policy ${policyVersion}` : createdBy)],
  ["Cause", (block) => foreign([blockReason(block), block.outcome].filter(Boolean).join(". "))],
  ["More", ({ id }) => link(`/blocks/${id}`, "Receipt"), "num"],
];
const ACTIVITY = [
  ["Host", host],
  ["Event", ({ type }) => (type === "suspicious_sign_in" ? badge(type, "bad") : foreign(words(type)))],
  ["Count", (each) => number(each.count)],
  ["First", (each) => time(each.firstSeen)],
  ["Last", (each) => time(each.lastSeen)],
];
const EXPOSURES = [
  ["Listed value", (each) => code(each.value)],
  ["Hosts", ({ hosts, hostCount }) =>
    row(hosts.slice(0, MOST_HOSTS).map(host), hostCount > MOST_HOSTS && muted(`and ${number(hostCount - MOST_HOSTS)} more`))],
  ["Events", (each) => number(each.count)],
  ["Last seen", (each) => time(each.lastSeen)],
];
const EXEMPTIONS = [
  ["Value", (each) => code(each.value)],
  ["Reason", (each) => foreign(each.reason)],
  ["Ends", (each) => ending(each.until)],
];

function confirmations(subject, { confirmed, total, counts }) {
  const rest = [
    [counts.waiting, "not confirmed yet"],
    [counts.notEnforcing, "not enforcing"],
    [counts.spared, "sparing it"],
  ].filter(([n]) => n).map(([n, state]) => `${number(n)} ${state}`);
  const others = rest.length ? ` (${rest.join(", ")})` : "";
  return total > 0 && h("p", {}, `${subject} is in effect on ${number(confirmed)} of ${count(total, "agent")}${others}.`);
}

const lastUnblocking = ({ by, at, evidenceWithdrawn: withdrawn, receipt }) => [
  h("p", {}, "Last unblocked by ", foreign(by), ", ", time(at), ". Agents' evidence withdrawn: ", withdrawn === null ? "once intel answers" : number(withdrawn), "."),
  confirmations("The unblocking", receipt),
];

function verdictCard(target, tone, verdict, known, ...more) {
  const verbs = session.may("analyst") && [
    known && action("Unblock", () => askToUnblock(target)),
    allowlists(target).length > 0 && action("Allow", () => askToAllow(target)),
    known && action("Block", () => askToBlock(target), "danger"),
  ];
  const said = h("h2", { class: `verdict notice ${tone}` }, code(target.value), " ", verdict, ".");
  return card(null, said, more, row(verbs, copy(target.value), action("Refresh", redraw)));
}

/** The address's own entry, and then each listed range that overlaps it. */
function intelCard(value, listings) {
  const others = listings.filter((each) => each !== value);
  const one = (each) => load(async () => evidence(await lookUp(each)));
  const heading = (each) =>
    h("h3", {}, `Intel lists ${each}, which ${covers(each, value) ? "covers" : "lies in"} ${value}`);
  return card(
    "Intel's evidence",
    one(value),
    others.slice(0, MOST_LISTINGS).map((each) => [heading(each), one(each)]),
    others.length > MOST_LISTINGS &&
      link("/indicators", `${count(others.length - MOST_LISTINGS, "more listed value")}`, { q: value }),
  );
}

function fleetCards({ blocks, activity, exemptions }, { value, org_id }, scope, page) {
  const section = (title, headings, items, none, ...controls) =>
    card([title, ...controls], table(title, headings, items, muted(none)));
  const signIns = activity.filter(({ type }) => SIGN_INS.includes(type));
  const events = activity.filter((each) => !signIns.includes(each));
  const exposures = load(async () => {
    const query = { address: value, org_id: scope, page };
    const { data, pagination } = await fetchSoon("fleet", "/api/exposures", { query });
    return [table("Exposures", EXPOSURES, data, muted("None.")), pager(pagination)];
  });
  const byHand = exemptions.length > 0 && blocks.some((each) => each.status === "active" && !each.agentId);
  const allEvents = link("/threats", "All its events", { indicator: value, org_id });
  return [
    section("Blocks", BLOCKS, blocks, "Neither fleet nor any host has blocked it."),
    section("Events", ACTIVITY, events, "No host has reported an attack from it.", allEvents),
    section("Sign-ins", ACTIVITY, signIns, "Nobody has signed in from it."),
    card("Exposures", exposures),
    card(
      "What spares it",
      table("What spares it", EXEMPTIONS, exemptions, muted("Nothing.")),
      byHand && muted("A block by hand holds all the same, except on the hosts that spare the address."),
    ),
  ];
}

/** With no word from fleet, intel's listing is all that is known. */
async function withoutFleet({ value, org_id }, failure) {
  const ioc = await lookUp(value);
  const verdict = `is ${ioc.listed ? "on" : "not on"} intel's list`;
  const unknown = failure && notice("warn", "Blocks and events cannot be shown. ", sentence(failure));
  return [
    verdictCard({ value: ioc.value, org_id }, ioc.listed ? "bad" : "plain", verdict, false, unknown),
    intelCard(ioc.value, ioc.coveredBy ? [ioc.coveredBy] : []),
  ];
}

export async function addressStory({ query: { value, org_id, page } }) {
  if (!value?.trim()) return empty("No address is chosen", "Type an address or a range in the search box.");
  if (!api.fleet && !api.intel) return empty("Nothing can be looked up", "Neither intel nor fleet is deployed.");
  const asked = { value: value.trim(), org_id: org_id || undefined };
  if (!api.fleet) return withoutFleet(asked);
  let standing;
  try {
    standing = (await fetchSoon("fleet", "/api/why", { query: asked })).data;
  } catch (error) {
    if (!api.intel || !(error.status === 0 || error.status >= 500)) throw error;
    return withoutFleet(asked, error);
  }
  const target = { ...asked, value: standing.value };
  const chooser = orgSelect("Organisation", standing.org_id, null);
  // At once, or the buttons would act on another organisation than the one that is shown.
  chooser?.addEventListener("change", () => chooser.control.form.requestSubmit());
  return [
    chooser && filters(chooser, h("input", { type: "hidden", name: "value", value: standing.value })),
    verdictCard(
      target,
      standing.blocked ? "bad" : "plain",
      verdictOn(standing),
      true,
      standing.warnings.map((warning) => notice("warn", forPeople(warning))),
      standing.receipt && confirmations("The block", standing.receipt),
      standing.unblocking && lastUnblocking(standing.unblocking),
    ),
    api.intel && intelCard(standing.value, standing.listings),
    fleetCards(standing, target, standing.org_id, page),
  ];
}
