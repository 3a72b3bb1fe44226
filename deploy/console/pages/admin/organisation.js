// An organisation as its own admins see it.

import { api } from "../../js/api.js";
import { badge, muted, number } from "../../js/format.js";
import { checkbox, done, field, form } from "../../js/forms.js";
import { card, facts } from "../../js/layout.js";
import { session } from "../../js/session.js";
import { day, yesOrNo } from "./parts.js";

const INCLUDES = {
  community: "The pro tier adds signed evidence, and enterprise adds service level reports.",
  pro: "This tier includes signed evidence. Enterprise adds service level reports.",
  enterprise: "This tier includes signed evidence and service level reports.",
};

export const TRUST = "A trusted organisation's reports can list a value for everyone, and it may import.";

export function trial({ trialEndsAt }) {
  if (!trialEndsAt) return null;
  const over = Date.parse(trialEndsAt) <= Date.now();
  return over ? badge(`ended ${day(trialEndsAt)}`, "warn") : `until ${day(trialEndsAt)}`;
}

export async function standing(org) {
  // The rest is worth showing while fleet is down.
  const agents = await api.fleet?.total("/api/agents", { org_id: org.id }).catch(() => null);
  return facts([
    ["Tier", org.tier],
    ["Trial", trial(org)],
    ["Machines", `${agents == null ? "up to" : `${number(agents)} of`} ${number(org.machineLimit)}`],
    ["Members", number(org.members)],
    ["Trusted", yesOrNo(org.trusted)],
  ]);
}

export async function ownOrganisation() {
  const org = await api.account.get("/api/org");
  async function save({ name, shareIntel }) {
    await api.account.patch("/api/org", { name, shareIntel: Boolean(shareIntel) });
    done("The organisation is saved.");
    session.update(null);
  }
  const fields = [
    field("Name", "name", { value: org.name, required: true, maxlength: 255 }),
    checkbox("Share the attackers that our agents see with intel", "shareIntel", org.shareIntel),
  ];
  const advice = muted(`${INCLUDES[org.tier]} ${TRUST} The operator sets the tier, the limit and trust.`);
  return [card("Settings", form(fields, "Save", save)), card("Tier and limits", await standing(org), advice)];
}
