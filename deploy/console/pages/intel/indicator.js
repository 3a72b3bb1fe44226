import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { code, muted, number, time, words } from "../../js/format.js";
import { action, ask, copy, done, field } from "../../js/forms.js";
import { card, columns, empty, facts, load, row, table } from "../../js/layout.js";
import { redraw } from "../../js/router.js";
import { session } from "../../js/session.js";
import { askToAllow } from "./allowlist.js";
import { bullets, count, details, joined, link, marking, verdict } from "./parts.js";

const MOST_CAMPAIGNS = 10;

function retract(value) {
  const whose = session.user?.role === "operator" ? "anyone" : "your organisation";
  const fields = [
    h("p", {}, `This deletes all that ${whose} has reported on `, code(value), ", for good."),
    !session.user && h("p", {}, "If you are an operator, it deletes everyone's reports."),
    field("Reason", "reason", { required: true }),
  ];
  ask("Retract the evidence", fields, "Retract evidence", async ({ reason }) => {
    const answer = await api.intel.post("/api/retractions", { value, reason });
    done(`Retracted ${count(answer.evidence, "piece")} of evidence.`, answer);
    redraw();
  });
}

function summary(ioc) {
  const heading = [
    row(h("span", { class: "subject" }, code(ioc.value)), verdict(ioc), marking(ioc)),
    copy(ioc.value),
    session.may("analyst") && [
      action("Allowlist", () => askToAllow(ioc.value)),
      ioc.explanation?.reporters > 0 && action("Retract", () => retract(ioc.value), "danger"),
    ],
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

const FALSE_POSITIVES = [
  ["Source", (each) => [each.source, " ", marking(each)]],
  ["Trust", (each) => each.trust],
  ["Organisation", (each) => each.org_id ?? muted("another")],
  ["Reporter", (each) => each.reporter && code(each.reporter)],
  ["Said", (each) => time(each.timestamp)],
];

function why({ explanation: said, coveredBy, whitelistReason, message }) {
  const headings = [
    ["Source", (piece) => [piece.source, " ", marking(piece)]],
    ["Origin", ({ origin }) => origin && [`${origin.kind} `, code(origin.name), " ", muted(origin.id)]],
    ["Trust", (piece) => piece.trust],
    ["Organisation", (piece) => piece.org_id ?? muted("another")],
    ["Reporter", (piece) => piece.reporter && code(piece.reporter)],
    ["Last report", (piece) => time(piece.lastReport)],
    ["Weight", (piece) => piece.weight.toFixed(2), "num"],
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
      said?.expiresAt && ["Expires", time(said.expiresAt)],
    ]),
    said && table("Evidence", headings, said.evidence),
    said?.reporters > said?.evidence.length &&
      muted(`The strongest ${said.evidence.length} of ${count(said.reporters, "reporter")}.`),
    said?.falsePositives.length > 0 && [
      h("h3", {}, "Called a false positive"),
      table("False positives", FALSE_POSITIVES, said.falsePositives),
    ],
  );
}

async function campaigns(ids) {
  if (!ids.length) return muted("It belongs to none.");
  async function named(id) {
    const found = await api.intel.get(`/api/campaigns/${id}`).catch(() => ({ name: id }));
    return link(h("bdi", {}, found.name), `/campaigns/${id}`);
  }
  const rest = ids.slice(MOST_CAMPAIGNS).map((id) => link(id, `/campaigns/${id}`));
  return bullets([...(await Promise.all(ids.slice(0, MOST_CAMPAIGNS).map(named))), ...rest]);
}

const RELATED = [
  ["Relation", (other) => words(other.relation)],
  ["Indicator", (other) => code(other.value)],
  ["More", (other) => details(other.value), "num"],
];
const METADATA = [
  ["Name", ([name]) => h("bdi", {}, name)],
  ["Value", ([, value]) => code(typeof value === "string" ? value : JSON.stringify(value))],
];

export async function indicator({ params, query }) {
  const wanted = params.id ?? query.value;
  if (!wanted) return empty("Nothing to look up", link("Paste a value", "/indicators"));
  const ioc = await api.intel.get(`/api/iocs/${encodeURIComponent(wanted)}`, { explain: true });
  const metadata = Object.entries(ioc.metadata ?? {});
  return [
    summary(ioc),
    why(ioc),
    ioc.id && [
      columns(
        card("Campaigns", load(() => campaigns(ioc.campaigns))),
        card("Related", table("Related", RELATED, ioc.relatedIocs, muted("Nothing is known."))),
      ),
      card("Metadata", table("Metadata", METADATA, metadata, muted("None was reported."))),
    ],
  ];
}
