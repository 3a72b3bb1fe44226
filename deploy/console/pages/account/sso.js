// Single sign-on: off to the organisation's provider, and back.

import { h } from "../../js/dom.js";
import { field, form } from "../../js/forms.js";
import { card, notice } from "../../js/layout.js";
import { address, link } from "../../js/router.js";
import { asGuest, enter, passwordField } from "./parts.js";
import { formWithSecondFactor } from "./secondfactor.js";

const BEGUN = "vedette.sso";
const LAST_ORG = "vedette.org";
const MOVED = "Single sign-on works only at this address of the console. Continue from here.";
let returned;

/** With `renew`, this tab was opened only to sign in again, and closes afterwards. */
export async function leaveForProvider({ org, next = null, renew = false }, tab = /** @type {Window} */ (window)) {
  const { url, redirectUri, ticket } = await asGuest("sso/start", { org_id: org });
  const home = new URL(redirectUri);
  if (home.origin !== location.origin) {
    // The ticket must be kept at the origin to which the provider returns.
    tab.location.assign(home.origin + home.pathname + address("/sso", { org, next, moved: 1 }));
    return;
  }
  localStorage.setItem(LAST_ORG, org);
  tab.sessionStorage.setItem(BEGUN, JSON.stringify({ ticket, next, renew }));
  tab.location.assign(url);
  tab.opener = null; // the provider gets no hold on the tab that opened this one
}

export function startSso({ query }) {
  const value = query.org ?? localStorage.getItem(LAST_ORG) ?? "default";
  const fields = [
    field("Organisation", "org", { value, required: true, spellcheck: "false" }),
    h("p", { class: "muted" }, "Its id, which your admin can tell you."),
  ];
  const submit = ({ org }) => leaveForProvider({ org: org.trim(), next: query.next });
  return [
    query.moved && notice("plain", MOVED),
    card(null, form(fields, "Continue", submit)),
    link("/", "Back to sign-in"),
  ];
}

/** Takes the provider's code out of the address and the history, before anything is drawn. */
export function takeProviderReturn() {
  const org = new URLSearchParams(location.search).get("sso");
  if (org === null) return;
  returned = { ...JSON.parse(sessionStorage.getItem(BEGUN)), org, url: location.href };
  sessionStorage.removeItem(BEGUN);
  history.replaceState(null, "", `${location.pathname}#/sso/finish`);
}

export async function finishSso() {
  const { ticket, url, org, next, renew } = returned ?? {};
  const again = link("/sso", "Begin again", { org, next });
  if (!ticket) return [notice("bad", "This sign-in is over, or was not begun in this tab."), again];
  async function send(proof) {
    const { token } = await asGuest("sso/finish", { ...proof, ticket, url });
    returned = null;
    enter(token, next);
    if (renew) window.close();
  }
  try {
    return await send();
  } catch (error) {
    if (error.code === "totp_required") {
      return [card(null, formWithSecondFactor([], "Sign in", send, { needed: true })), again];
    }
    if (error.code !== "password_required") return [notice("bad", error.message), again];
    const fields = [h("p", {}, error.message), passwordField("Password", "password")];
    return [
      card(null, formWithSecondFactor(fields, "Link and sign in", send)),
      link("/forgot-password", "Forgotten password"),
    ];
  }
}
