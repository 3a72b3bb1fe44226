// Resetting a forgotten password.

import { h, put } from "../../js/dom.js";
import { time } from "../../js/format.js";
import { checkbox, form, lasting } from "../../js/forms.js";
import { card, notice, table } from "../../js/layout.js";
import { link } from "../../js/router.js";
import { asGuest, emailField, enter, newPasswordField } from "./parts.js";

const TAKEOVER =
  "This address was never verified, so someone else may have made the account. " +
  "If so, the reset makes it yours alone.";
const KEY_COLUMNS = [
  ["Key", (key) => key.name],
  ["Role", (key) => key.role],
  ["Made", (key) => time(key.createdAt)],
];

export function forgotPassword() {
  const box = card(null, form(emailField(), "Send the link", submit));
  async function submit(values) {
    await asGuest("forgot-password", values);
    put(box, notice("good", "If that address has an account, a link is on its way. It lasts an hour."));
  }
  return [box, link("/", "Back to sign-in")];
}

function whoMadeIt(orgName, leaves) {
  const answer = (value, text) =>
    h("label", { class: "check" }, h("input", { type: "radio", name: "maker", value, required: true }), text);
  return h(
    "div",
    { class: "stack", role: "radiogroup", "aria-labelledby": "who-made-it" },
    h("strong", { id: "who-made-it" }, "Did you make this account yourself?"),
    answer("self", `Yes: keep its keys, its second factors and its place in ${orgName}`),
    answer("other", `No: end its keys and factors${leaves ? ", and start a new organisation" : ""}`),
  );
}

function resetForm(token, { email, emailVerified, orgName, leavesOrganisation, keys }) {
  async function submit({ newPassword, endKeys, maker }) {
    const choices = { endKeys: Boolean(endKeys), ownAccount: maker === "self" };
    const { message } = await asGuest("reset-password", { token, newPassword, ...choices });
    enter(null);
    lasting("good", "Sign in with your new password.", [message]);
  }
  const fields = [
    h("p", {}, `For ${email}.`),
    !emailVerified && [notice("warn", TAKEOVER), whoMadeIt(orgName, leavesOrganisation)],
    table("Keys made with this account", KEY_COLUMNS, keys),
    keys.length > 0 && [
      checkbox("End these keys", "endKeys"),
      h("p", { class: "muted" }, "Do so if someone else may have had your password. Whatever uses them stops."),
    ],
    newPasswordField("New password", "newPassword"),
  ];
  return card(null, form(fields, "Set password", submit));
}

export async function resetPassword({ query: { token } }) {
  const body = token
    ? await asGuest("reset-password/preview", { token }).then(
        (preview) => resetForm(token, preview),
        (error) => notice("bad", error.message),
      )
    : h("p", {}, "Follow the link in the mail.");
  return [body, link("/forgot-password", "Ask for a new link")];
}
