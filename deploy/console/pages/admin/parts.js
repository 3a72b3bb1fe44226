// What several of these pages show.

import { h } from "../../js/dom.js";
import { card, empty } from "../../js/layout.js";
import { session } from "../../js/session.js";

export const TIERS = ["community", "pro", "enterprise"];

const inUtc = (options) => {
  const format = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", ...options });
  return (iso) => format.format(new Date(iso));
};

// A record is quoted to others, so its times are exact, and the same for every reader.
export const day = inUtc({ dateStyle: "medium" });
export const monthName = inUtc({ month: "long", year: "numeric" });
const dayAndTime = inUtc({ dateStyle: "medium", timeStyle: "medium" });
export const moment = (iso) => (iso ? `${dayAndTime(iso)} UTC` : null);

/** A service's sentence, with its timestamps written as `moment` does. */
export const withMoments = (text) =>
  text.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (iso) => (Number.isNaN(Date.parse(iso)) ? iso : moment(iso)));

export const yesOrNo = (value) => (value ? "yes" : "no");
export const paragraph = (...text) => h("p", {}, text);

/** What to show instead of a feature that the user's tier lacks, or else null. */
export function tierLacking(needed, feature) {
  const held = session.user?.tier;
  if (!held || TIERS.indexOf(held) >= TIERS.indexOf(needed)) return null;
  const remedy = session.may("operator")
    ? ["Change it under ", h("a", { href: `#/organisations/${session.user.org_id}` }, "Organisations"), "."]
    : "Ask the operator of this Vedette to change it.";
  return card(null, empty(`${feature} need the ${needed} tier`, `Your organisation has the ${held} tier. `, remedy));
}
