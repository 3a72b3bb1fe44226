// The pages that need no sign-in.

import { api } from "../../js/api.js";
import { h, put } from "../../js/dom.js";
import { field, form, toast } from "../../js/forms.js";
import { card, notice, row } from "../../js/layout.js";
import { session } from "../../js/session.js";
import { codeField, newPasswordField, passwordField } from "./parts.js";

const UNINVITED =
  "You need an invitation, unless the operator has opened sign-up. " +
  "Ask an admin of your organisation for one, and follow its link.";

const link = (path, text) => h("a", { href: `#${path}` }, text);
const emailField = () =>
  field("Email", "email", { required: true, inputmode: "email", autocomplete: "username" });

/** Without the kept token: one that has ended is refused even here. */
async function asGuest(path, body) {
  const answer = await api.account.send("POST", `/api/auth/${path}`, { body, token: null });
  return (await answer.json()).data;
}

/** Replacing the address keeps a mailed token out of the history. */
function enter(token) {
  history.replaceState(null, "", "#/");
  session.begin(token);
}

function withPassword() {
  const second = h("div", { class: "stack" });
  async function submit({ code, ...given }) {
    const isTotp = /^\d{6}$/.test(code?.replaceAll(" ", ""));
    try {
      const body = { ...given, [isTotp ? "totpCode" : "backupCode"]: code };
      session.begin((await asGuest("login", body)).token);
    } catch (error) {
      if (error.code !== "totp_required") throw error;
      const hint = h("p", { class: "muted" }, "From your authenticator app, or a backup code.");
      put(second, codeField(), hint).querySelector("input").focus();
    }
  }
  return [
    card(null, form([emailField(), passwordField("Password", "password"), second], "Sign in", submit)),
    row(link("/forgot-password", "Forgotten password"), "·", link("/sign-up", "Create an account")),
  ];
}

function withKey() {
  async function submit({ key }) {
    const [service, path] = api.intel ? [api.intel, "/api/stats"] : [api.fleet, "/api/policy"];
    await service.send("GET", path, { token: key.trim() });
    session.begin(key.trim());
  }
  const hint = h("p", {}, "There is no account service here. Use a key of the role viewer or above.");
  return card(null, form([hint, passwordField("API key", "key")], "Sign in", submit));
}

export const signIn = {
  title: "Sign in",
  open: true,
  render: () => [
    session.refused && notice("warn", "Your session has ended. Sign in to return to this page."),
    api.account ? withPassword() : withKey(),
  ],
};

export function signUp({ query }) {
  const fields = [
    h("p", {}, query.token ? "Use the address that the invitation was sent to." : UNINVITED),
    field("Name", "name", { required: true, autocomplete: "name" }),
    emailField(),
    newPasswordField("Password", "password"),
  ];
  const submit = async (values) =>
    enter((await asGuest("register", { ...values, invitation: query.token })).token);
  return [card(null, form(fields, "Create account", submit)), link("/", "Sign in instead")];
}

export function forgotPassword() {
  const box = card(null, form(emailField(), "Send the link", submit));
  async function submit(values) {
    await asGuest("forgot-password", values);
    put(box, notice("good", "If that address has an account, a link is on its way. It lasts an hour."));
  }
  return [box, link("/", "Back to sign-in")];
}

export function resetPassword({ query }) {
  async function submit(values) {
    await asGuest("reset-password", { ...values, token: query.token ?? "" });
    toast("Your password is set. Sign in with it.");
    enter(null);
  }
  return [
    card(null, form(newPasswordField("New password", "newPassword"), "Set password", submit)),
    link("/forgot-password", "Ask for a new link"),
  ];
}
