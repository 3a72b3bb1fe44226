// Erasing all that fleet holds for an organisation.

import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { count, muted } from "../../js/format.js";
import { action, ask, done, field } from "../../js/forms.js";
import { card, row } from "../../js/layout.js";
import { redraw } from "../../js/router.js";
import { session } from "../../js/session.js";
import { paragraph } from "./parts.js";

const STAYS = "Its members, keys, audit log and signed evidence stay.";
const THE_REST =
  "Its policies, sign-ins, allowlist and all else on fleet go too, as do its tags and notes on intel. " +
  `${STAYS} It cannot be undone.`;

export function erasure(org) {
  if (["default", session.user?.org_id].includes(org.id)) return null;
  return card(
    "Data on fleet",
    muted(`Erase it when the organisation leaves. ${STAYS}`),
    row(action("Erase its data", () => confirmErasure(org), "danger")),
  );
}

async function confirmErasure(org) {
  const kinds = ["agent", "threat", "block", "channel"];
  const amounts = await Promise.all(kinds.map(async (kind) => count(await api.fleet.total(`/api/${kind}s`, { org_id: org.id }), kind)));
  const fields = [
    h("strong", {}, `This erases ${new Intl.ListFormat("en-GB").format(amounts)}.`),
    paragraph(THE_REST),
    field("Type the organisation's name", "name", { required: true, autocomplete: "off" }),
  ];
  ask(`Erase the data of ${org.name}?`, fields, "Erase", async ({ name }) => {
    if (name.trim() !== org.name.trim()) throw new Error(`Type “${org.name}” to erase its data.`);
    await api.fleet.delete(`/api/orgs/${org.id}/data`, undefined, { confirm: org.id });
    done(`The data of ${org.name} is erased.`);
    redraw();
  });
}
