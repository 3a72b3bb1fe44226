import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { code, count, muted, number, time, words } from "../../js/format.js";
import { action, copy } from "../../js/forms.js";
import { card, columns, empty, facts, load, notice, row, table } from "../../js/layout.js";
import { orgName } from "../../js/organisations.js";
import { link } from "../../js/router.js";
import { session } from "../../js/session.js";
import { fetchSoon, orElse } from "../start/parts.js";
import { verdictOn } from "../start/standing.js";
import { askToAllow } from "./allowlist.js";
import { annotations, importedContext, metadata } from "./context.js";
import { bullets, details, joined, lookUp, marking, originLink, verdict } from "./parts.js";
import { askToPin } from "./pins.js";
import { reporterNames } from "./reporters.js";
import { askToDispute, askToReport, askToRetract, retractable } from "./reports.js";

const MOST_CAMPAIGNS = 10;

function actions(ioc) {
  const pin = ioc.explanation?.pinned ? link("/pins", "Pins") : action("Pin", () => askToPin(ioc));
  return [
    action("Report", () => askToReport(ioc)),
    (ioc.id || ioc.listed) && action("False positive", () => askToDispute(ioc)),
    session.trusted && [pin, action("Allowlist", () => askToAllow(ioc))],
    retractable(ioc).length > 0 && action("Retract", () => askToRetract(ioc), "danger"),
  ];
}

const isAddress = ({ type, value }) => type === "ip" && !value.includes("/");

/** Hosts may be blocking an address that intel has never heard of. */
async function onHosts({ value }) {
  const answer = await fetchSoon("fleet", "/api/why", { query: { value }, probe: true }).catch(orElse(null));
  if (!answer) return muted("Fleet cannot say whether your hosts block it.");
  const said = `On your hosts, this address ${verdictOn(answer.data)}. `;
  return notice(answer.data.blocked ? "warn" : "plain", said, link("/address", "See why", { value }));
}

function summary(ioc) {
  const heading = [
    row(h("span", { class: "subject" }, code(ioc.value)), verdict(ioc), marking(ioc)),
    isAddress(ioc) && link("/address", "Its whole story", { value: ioc.value }),
    copy(ioc.value),
    session.may("analyst") && actions(ioc),
  ];
  return card(
    heading,
    facts([
      ["Reputation (0 is worst)", [h("strong", {}, ioc.reputation), muted(" of 100")]],
      ["Type", ioc.type],
      ["Categories", joined(ioc.categories)],
      ["Sources", joined(ioc.sources)],
      ["Sightings", number(ioc.sightings)],
      ["First seen", time(ioc.firstSeen)],
      ["Last seen", time(ioc.lastSeen)],
    ]),
  );
}

async function why(ioc) {
  const { explanation: said, coveredBy, whitelistReason, message } = ioc;
  const statements = [...(said?.evidence ?? []), ...(said?.falsePositives ?? [])];
  const name = await reporterNames(statements.map((each) => each.reporter));
  const who = [
    ["Source", (each) => [each.source, " ", marking(each)]],
    ["Reporter", (each) => name(each.reporter)],
    ["Organisation", (each) => (each.org_id ? orgName(each.org_id) : muted("another"))],
    ["Trust", (each) => each.trust],
  ];
  const retract = (piece) =>
    piece.reporter && action("Retract this", () => askToRetract(ioc, piece), "danger");
  const headings = [
    ...who,
    ["Origin", ({ origin }) => origin && originLink(origin)],
    ["Last report", (piece) => time(piece.lastReport)],
    ["Weight", (piece) => piece.weight.toFixed(2), "num"],
    session.may("analyst") && retractable(ioc).length > 1 && ["Actions", retract, "num"],
  ];
  const protection = whitelistReason ?? said?.protectedBy;
  // The summary's times are for programs; the day is enough here.
  const sentence = (said?.summary ?? message)?.replace(/(\d{4}-\d\d-\d\d)T[\d:.]+Z/g, "$1");
  return card(
    "Why it scores so",
    h("p", {}, sentence),
    facts([
      ["Covered by", coveredBy ? [code(coveredBy), " ", details(coveredBy)] : "nothing wider"],
      ["Protection", protection ?? "none"],
      said?.pinned && ["Pinned", "at reputation 0"],
      said && ["Vouched weight", said.vouchedWeight.toFixed(2)],
      said && ["Community weight", said.communityWeight.toFixed(2)],
      said?.listedUntil && ["Leaves the lists", time(said.listedUntil)],
      said?.expiresAt && [Date.parse(said.expiresAt) < Date.now() ? "Expired" : "Expires", time(said.expiresAt)],
    ]),
    said && table("Evidence", headings, said.evidence),
    said?.reporters > said?.evidence.length &&
      muted(`The strongest ${said.evidence.length} of ${count(said.reporters, "reporter")}.`),
    said?.falsePositives.length > 0 && [
      h("h3", {}, "Called a false positive"),
      table("False positives", [...who, ["Said", (each) => time(each.timestamp)]], said.falsePositives),
    ],
  );
}

async function campaigns(ids) {
  if (!ids.length) return muted("It belongs to none.");
  async function named(id) {
    const found = await api.intel.get(`/api/campaigns/${id}`);
    return link(`/campaigns/${id}`, h("bdi", {}, found.name));
  }
  const rest = ids.slice(MOST_CAMPAIGNS).map((id) => link(`/campaigns/${id}`, "Another campaign"));
  return bullets([...(await Promise.all(ids.slice(0, MOST_CAMPAIGNS).map(named))), ...rest]);
}

const RELATED = [
  ["Relation", (other) => words(other.relation)],
  ["Indicator", (other) => code(other.value)],
  ["More", (other) => details(other.value), "num"],
];

export async function indicator({ params, query }) {
  const wanted = params.id ?? query.value;
  if (!wanted) return empty("Nothing to look up", link("/indicators", "Paste a value"));
  const ioc = await lookUp(wanted, { explain: true });
  return [
    api.fleet && !session.key?.unplaced && isAddress(ioc) && load(() => onHosts(ioc)),
    summary(ioc),
    load(() => why(ioc)),
    importedContext(ioc),
    (ioc.id || ioc.annotations?.length > 0) && annotations(ioc),
    ioc.id &&
      columns(
        card("Campaigns", load(() => campaigns(ioc.campaigns))),
        card("Related", table("Related", RELATED, ioc.relatedIocs, muted("Nothing is known."))),
      ),
    metadata(ioc),
  ];
}
