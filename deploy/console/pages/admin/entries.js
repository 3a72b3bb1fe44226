// An audit entry in words. Entries are kept as the services wrote them, some of them in JSON.

import { number } from "../../js/format.js";
import { counted, day, withMoments, yesOrNo } from "./parts.js";

const SUBJECTS = {
  "airgap/export": "airgap export",
  "airgap/import": "airgap import",
  "community/keys": "community keys",
  "evidence/keys": "evidence keys",
  iocs: "indicators",
  orgs: "organisation's data",
  resets: "password resets",
  sso: "single sign-on",
  "trap-intel": "trap visits",
};

const labelled = (label, shown = (value) => value) => (value) => `${label}: ${shown(value)}`;

const SETTINGS = {
  name: labelled("Name"),
  tier: labelled("Tier"),
  trusted: labelled("Trusted", yesOrNo),
  shareIntel: labelled("Shares with intel", yesOrNo),
  machineLimit: labelled("Machine limit", number),
  trialEndsAt: labelled("Trial ends", day),
  requireTwoFactor: labelled("Requires two-factor", yesOrNo),
  issuer: labelled("Provider"),
  clientId: labelled("Client"),
  scope: labelled("Scope"),
  groupClaim: labelled("Group claim"),
  group: labelled("Group"),
  role: labelled("Its role"),
  defaultRole: labelled("Default role"),
  only: labelled("Only way to sign in", yesOrNo),
  trustTwoFactor: labelled("Trusted for two-factor", yesOrNo),
};

// A long entry is cut short, and is then no longer JSON. So its values are read one by one.
const PAIR = /"(\w+)":("(?:[^"\\]|\\.)*"|true|false|\d+(?=[,}]))/g;

function settings(text) {
  const known = [...text.matchAll(PAIR)].filter(([, name]) => Object.hasOwn(SETTINGS, name));
  const lines = known.map(([, name, value]) => SETTINGS[name](JSON.parse(value)));
  return [...lines, ...(text.endsWith("}") ? [] : ["The rest was not recorded"])].join(". ");
}

/** Where an entry gives an id and then the thing's name, as "create agents" does. */
const NAMED = ["create keys", "delete keys", "create agents", "delete agents", "create subscriptions", "update campaigns"];

export const subject = ({ resource }) => SUBJECTS[resource] ?? resource.replace(/[/_-]/g, " ");

export function details({ action, resource, details: text, count }) {
  if (action === "query") return `${counted(count, "request")} in that minute`;
  if (["organisations", "sso"].includes(resource) && text.startsWith("{")) return settings(text);
  if (resource === "evidence") return text.replace(/^\S+: /, "A report with the digest ");
  if (["airgap/import", "actions"].includes(resource)) return withMoments(text);
  return NAMED.includes(`${action} ${resource}`) ? text.replace(/^[\w-]+: /, "") : text;
}
