// Signing in with a password, a passkey or a key.

import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { form, toast } from "../../js/forms.js";
import { card, notice, row } from "../../js/layout.js";
import { go, link } from "../../js/router.js";
import { session } from "../../js/session.js";
import { asGuest, emailField, passwordField } from "./parts.js";
import { formWithSecondFactor } from "./secondfactor.js";
import { usePasskey } from "./webauthn.js";

function withAccount() {
  const wanted = location.hash.slice(1);
  const onward = { next: wanted === "/" ? null : wanted };
  async function signInBy(path, body) {
    try {
      session.begin((await asGuest(path, body)).token);
    } catch (error) {
      if (error.code !== "sso_required") throw error;
      toast("Your organisation signs in by single sign-on.", "warn");
      go("/sso", onward);
    }
  }
  const fields = [emailField(), passwordField("Password", "password")];
  const withPasskey = async () => signInBy("passkey-login", { passkey: await usePasskey() });
  const passkey = form([], "Sign in with a passkey", withPasskey);
  passkey.querySelector("button").className = "";
  return [
    card(null, formWithSecondFactor(fields, "Sign in", (body) => signInBy("login", body))),
    card(null, passkey, row(link("/sso", "Single sign-on", onward))),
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
    api.account ? withAccount() : withKey(),
  ],
};
