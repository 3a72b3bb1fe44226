import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { badge, code, muted, number, time } from "../../js/format.js";
import { card, columns, facts } from "../../js/layout.js";
import { indicatorList } from "./indicators.js";
import { bullets, joined, tally } from "./parts.js";

const reason = ({ kind, value, text, sample }) =>
  h(
    "div",
    { class: "reason" },
    h("p", {}, badge(kind), " ", text),
    sample ? h("pre", {}, sample) : !text.includes(value) && code(value),
  );

const entry = ({ date, event, details }) =>
  h("li", {}, muted(date), h("span", {}, h("strong", {}, event), ": ", details));

export async function campaign({ params, query }) {
  const found = await api.intel.get(`/api/campaigns/${params.id}`);
  const name = h("bdi", { class: "subject" }, found.name);
  const members = { campaign: found.id, page: query.page };
  return [
    card(
      [name, badge(found.status), badge(found.severity)],
      h("p", {}, found.description),
      facts([
        ["Indicators", tally(found.iocs.byType)],
        ["Organisations affected", number(found.affectedOrgs)],
        ["First seen", time(found.firstSeen)],
        ["Last active", time(found.lastActivity)],
        ["ATT&CK techniques", joined(found.mitreIds)],
        ["Tags", joined(found.tags)],
        ["From", joined(found.geography.sourceCountries)],
        ["Against", joined(found.geography.targetCountries)],
      ]),
    ),
    columns(
      card("Why they belong together", found.reasons.map(reason)),
      card("Timeline", h("ol", { class: "campaign-timeline" }, found.timeline.map(entry))),
      found.recommendations.length > 0 && card("Recommendations", bullets(found.recommendations)),
    ),
    card("Members", indicatorList(members, muted("None is left."))),
  ];
}
