// What several of account's pages show.

import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { action, copy, dialog, field } from "../../js/forms.js";
import { row } from "../../js/layout.js";
import { session } from "../../js/session.js";

/** Without the kept token: one that has ended is refused even here. */
export async function asGuest(path, body) {
  const answer = await api.account.send("POST", `/api/auth/${path}`, { body, token: null });
  return (await answer.json()).data;
}

/** Replacing the address keeps a mailed token out of the history. */
export function enter(token, path = "/") {
  history.replaceState(null, "", `#${path}`);
  session.begin(token);
}

export const emailField = (value) =>
  field("Email", "email", { value, required: true, inputmode: "email", autocomplete: "username" });

export const passwordField = (label, name) =>
  field(label, name, { type: "password", required: true, autocomplete: "current-password" });

/** For a grave step. Of a user without a password, the service asks a recent sign-in instead. */
export const proofField = (user) => user.usesPassword && passwordField("Password", "password");

export const newPasswordField = (label, name) =>
  field(label, name, {
    type: "password",
    required: true,
    minlength: 8,
    autocomplete: "new-password",
    placeholder: "At least 8 characters",
  });

export const codeField = () =>
  field("Code", "code", { required: true, autocomplete: "one-time-code", spellcheck: "false" });

/** For a secret that the service gives only once. Resolves when it is put away. */
export function showOnce(title, advice, secret) {
  return dialog(title, (close) => [
    h("p", {}, advice),
    h("pre", {}, secret),
    row(copy(secret), action("Done", close)),
  ]);
}

export const KEEP_CODES =
  "Keep these backup codes somewhere safe. Each signs you in once, and none is shown again.";

export const showBackupCodes = (codes) => showOnce("Backup codes", KEEP_CODES, codes.join("\n"));
