// Making an account, by invitation or without.

import { h } from "../../js/dom.js";
import { field, form } from "../../js/forms.js";
import { card, notice } from "../../js/layout.js";
import { link } from "../../js/router.js";
import { asGuest, emailField, enter, newPasswordField } from "./parts.js";

const UNINVITED =
  "You need an invitation, unless the operator has opened sign-up. " +
  "Ask an admin of your organisation for one, and follow its link.";

export async function signUp({ query }) {
  const invited = query.token && (await asGuest("invitation/preview", { token: query.token }));
  const fields = [
    h("p", {}, invited ? `You are invited to ${invited.orgName}, as ${invited.role}.` : UNINVITED),
    field("Name", "name", { required: true, autocomplete: "name" }),
    emailField(invited?.email),
    newPasswordField("Password", "password"),
  ];
  const submit = async (values) =>
    enter((await asGuest("register", { ...values, invitation: query.token })).token);
  const move = link("/accept-invitation", "Accept with your account", { token: query.token });
  return [
    query.token && notice("plain", "Do you already use Vedette? ", move),
    card(null, form(fields, "Create account", submit)),
    !query.token && link("/", "Sign in instead"),
  ];
}
