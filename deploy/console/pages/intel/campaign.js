import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { badge, code, muted, number, time } from "../../js/format.js";
import { action, ask, done, field, textarea } from "../../js/forms.js";
import { card, columns, facts } from "../../js/layout.js";
import { link, redraw } from "../../js/router.js";
import { session } from "../../js/session.js";
import { indicatorList } from "./indicators.js";
import { bullets, joined, marking, tally } from "./parts.js";

const reason = ({ kind, value, text, sample }) =>
  h(
    "div",
    { class: "reason" },
    h("p", {}, badge(kind), " ", text),
    sample ? h("pre", {}, sample) : !text.includes(value) && code(value),
  );

const entry = ({ date, event, details }) =>
  h("li", {}, muted(date), h("span", {}, h("strong", {}, event), ": ", details));

function rename(found) {
  const fields = [
    field("Name", "name", { required: true, value: found.name }),
    textarea("Description", "description", { rows: 4, spellcheck: "true" }, found.description),
    muted("Every organisation sees the change. Reports under an earlier name still join it."),
  ];
  ask("Rename or describe", fields, "Save", async ({ name, description = "" }) => {
    // What is sent is fixed from then on, while intel keeps its own wording up to date.
    await api.intel.patch(`/api/campaigns/${found.id}`, {
      ...(name !== found.name && { name }),
      ...(description !== found.description && { description }),
    });
    done("Saved.");
    redraw();
  });
}

export async function campaign({ params, query }) {
  const found = await api.intel.get(`/api/campaigns/${params.id}`);
  const name = h("bdi", { class: "subject" }, found.name);
  const { sourceCountries: from, targetCountries: against } = found.geography;
  const members = { campaign: found.id };
  // A marked campaign takes its name from its evidence.
  const mayRename = session.may("analyst") && session.trusted && !marking(found);
  return [
    card(
      [
        name, badge(found.status), badge(found.severity), marking(found),
        mayRename && action("Rename", () => rename(found)),
      ],
      h("p", {}, found.description),
      facts([
        ["Indicators", tally(found.iocs.byType)],
        ["Organisations affected", number(found.affectedOrgs)],
        ["First seen", time(found.firstSeen)],
        ["Last active", time(found.lastActivity)],
        ["ATT&CK techniques", joined(found.mitreIds)],
        ["Tags", joined(found.tags)],
        from.length > 0 && ["From", joined(from)],
        against.length > 0 && ["Against", joined(against)],
      ]),
    ),
    columns(
      card("Why they belong together", found.reasons.map(reason)),
      card("Timeline", h("ol", { class: "campaign-timeline" }, found.timeline.map(entry))),
      found.recommendations.length > 0 && card("Recommendations", bullets(found.recommendations)),
    ),
    card(
      ["Members", link("/indicators", "Search among them", members)],
      indicatorList(members, query, found.name, muted("None is left.")),
    ),
  ];
}
