// Intel's part of an address's story.

import { h } from "../../js/dom.js";
import { code, count, muted, number, time } from "../../js/format.js";
import { facts, row, table } from "../../js/layout.js";
import { link } from "../../js/router.js";
import { foreign } from "../fleet/parts.js";
import { marking, verdict } from "../intel/parts.js";
import { fetchSoon, orElse } from "./parts.js";

const MOST_PIECES = 10;
const MOST_CAMPAIGNS = 5;

export const lookUp = async (value) =>
  (await fetchSoon("intel", `/api/iocs/${encodeURIComponent(value)}`, { query: { explain: true } })).data;

const PIECES = [
  ["Source", (piece) => [foreign(piece.source), " ", marking(piece)]],
  ["Trust", (piece) => piece.trust],
  ["Came by", ({ origin }) => origin && [`${origin.kind} `, foreign(origin.name)]],
  ["Last report", (piece) => time(piece.lastReport)],
  ["Weight", (piece) => piece.weight.toFixed(2), "num"],
];

function context({ context = [], annotations = [] }) {
  const written = (kind) => annotations.filter((each) => each.kind === kind).map((each) => each.text);
  const said = (name) => context.flatMap((each) => each[name] ?? []);
  const fact = (label, texts) => texts.length > 0 && [label, foreign([...new Set(texts)].join(", "))];
  return [
    fact("Malware", said("malware")),
    fact("Actors", said("actors")),
    fact("Reports", said("reports")),
    fact("Tags", [...written("tag"), ...said("tags")]),
    fact("Comments", said("comments")),
    fact("Notes", written("note")),
  ];
}

async function campaignLinks(ids) {
  async function named(id) {
    const found = await fetchSoon("intel", `/api/campaigns/${id}`).catch(orElse(null));
    return link(`/campaigns/${id}`, foreign(found?.data.name ?? "A campaign"));
  }
  const rest = ids.length - MOST_CAMPAIGNS;
  const links = await Promise.all(ids.slice(0, MOST_CAMPAIGNS).map(named));
  return row(links, rest > 0 && muted(`and ${number(rest)} more`));
}

/** One lookup's verdict, context and strongest evidence. */
export async function evidence(ioc) {
  const { explanation: said, metadata = {}, campaigns = [] } = ioc;
  const pieces = said?.evidence.slice(0, MOST_PIECES) ?? [];
  // The summary's times are for programs; the day is enough here.
  const summary = (said?.summary ?? ioc.message)?.replace(/(\d{4}-\d\d-\d\d)T[\d:.]+Z/g, "$1");
  const more = link("/lookup", "All that intel holds", { value: ioc.value });
  return [
    row(code(ioc.value), verdict(ioc), marking(ioc), ioc.id && more),
    h("p", {}, summary),
    facts([
      ioc.status !== "unknown" && ["Reputation (0 is worst)", `${ioc.reputation} of 100`],
      ioc.whitelistReason && ["Protection", foreign(ioc.whitelistReason)],
      ioc.categories?.length > 0 && ["Categories", ioc.categories.join(", ")],
      metadata.country && ["Country", foreign(String(metadata.country))],
      metadata.asn && ["Network (ASN)", foreign(String(metadata.asn))],
      ioc.firstSeen && ["First seen", time(ioc.firstSeen)],
      ioc.lastSeen && ["Last seen", time(ioc.lastSeen)],
      campaigns.length > 0 && ["Campaigns", await campaignLinks(campaigns)],
      ...context(ioc),
    ]),
    table(`Evidence on ${ioc.value}`, PIECES, pieces, null),
    said?.reporters > pieces.length &&
      muted(`The strongest ${pieces.length} of ${count(said.reporters, "reporter")}.`),
    said?.falsePositives.map((each) =>
      h("p", {}, "Called a false positive by ", foreign(each.source), ` (${each.trust}), `, time(each.timestamp), " ", marking(each)),
    ),
  ];
}
