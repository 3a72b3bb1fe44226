// The way back for an organisation that its provider of single sign-on has locked out.

import { api } from "../../js/api.js";
import { code, count, muted, number } from "../../js/format.js";
import { action, ask, done } from "../../js/forms.js";
import { facts, row } from "../../js/layout.js";
import { redraw } from "../../js/router.js";
import { paragraph } from "./parts.js";

const PATH = "/api/org/sso";
const NO_PASSWORD = "A member who has no password gets one through “Forgotten password”.";

export async function ssoRescue(org) {
  const query = { org_id: org.id };
  const { provider, linkedMembers } = await api.account.get(PATH, query);
  if (!provider) return muted("It has no provider. Its admins can set one up under Sign-in rules.");

  function allowPasswords() {
    const effect = `${count(org.members, "member")} may then sign in without the provider. ${NO_PASSWORD}`;
    ask(`Allow passwords in ${org.name}?`, paragraph(effect), "Allow", async () => {
      await api.account.put(PATH, { ...provider, only: false }, query);
      done("Passwords work again.");
      redraw();
    });
  }
  function remove() {
    const effect = `This unlinks ${count(linkedMembers, "member")}, and ends the sessions that it opened. ${NO_PASSWORD}`;
    ask(`Remove the provider of ${org.name}?`, paragraph(effect), "Remove", async () => {
      done((await api.account.delete(PATH, undefined, query)).message);
      redraw();
    });
  }
  return [
    facts([
      ["Provider", code(provider.issuer)],
      ["Linked members", number(linkedMembers)],
      ["Passwords", provider.only ? "refused" : "allowed"],
    ]),
    row(provider.only && action("Allow passwords", allowPasswords), action("Remove the provider", remove, "danger")),
  ];
}
