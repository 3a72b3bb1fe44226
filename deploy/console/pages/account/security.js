// An organisation's rules for signing in.

import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { badge } from "../../js/format.js";
import { action, ask, done } from "../../js/forms.js";
import { card, row } from "../../js/layout.js";
import { session } from "../../js/session.js";
import { provider } from "./provider.js";

export async function security() {
  const [org, sso] = await Promise.all([api.account.get("/api/org"), api.account.get("/api/org/sso")]);
  return [twoFactorRule(org), provider(sso)];
}

function twoFactorRule({ members, membersWithTotp, requireTwoFactor: on }) {
  const lacking = () =>
    h("p", {}, `Members without a second factor: ${members - membersWithTotp} of ${members}.`);
  const [verb, effect] = on
    ? ["Stop requiring", "A password alone will do for members who have no second factor."]
    : ["Require", "They can do nothing until they set one up. Keys and agents go on."];
  const change = () =>
    ask(`${verb} two-factor?`, [lacking(), h("p", {}, effect)], verb, async () => {
      await api.account.patch("/api/org", { requireTwoFactor: !on });
      done(on ? "Two-factor is optional." : "Two-factor is required.");
      session.update(null);
    });
  const state = on ? badge("required", "good") : badge("optional");
  return card(["Two-factor", state], lacking(), row(action(`${verb} two-factor`, change)));
}
