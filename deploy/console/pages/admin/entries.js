// An audit entry in words. Entries are kept as the services wrote them, some of them in JSON.

import { api } from "../../js/api.js";
import { count, number } from "../../js/format.js";
import { day, withMoments, yesOrNo } from "./parts.js";

const SUBJECTS = {
  "airgap/export": "airgap export",
  "airgap/import": "airgap import",
  "community/keys": "community keys",
  "evidence/keys": "evidence keys",
  "campaigns/*": "a campaign",
  "imports/*": "an import",
  iocs: "indicators",
  "iocs/*": "an indicator",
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

const AGENT_ID = /\bagent_[\w-]+/g;
/** Where an entry gives an id and then the thing's name, as "create agents" does. */
const NAMED = ["create keys", "delete keys", "create agents", "delete agents", "create subscriptions", "update campaigns", "delete imports"];

/** The hostnames of the agents that these entries know only by id. */
export async function hostnames(entries) {
  const wanted = entries.some((entry) => withoutIds(entry).match(AGENT_ID));
  // The log is worth showing even while fleet is down.
  const agents = wanted && api.fleet ? await api.fleet.all("/api/agents").catch(() => []) : [];
  return new Map(agents.map(({ id, hostname }) => [id, hostname]));
}

/** A read names its route, such as "iocs/{value}". */
export function subject({ resource }) {
  const route = resource.replace(/\{[^}]*\}/g, "*");
  if (Object.hasOwn(SUBJECTS, route)) return SUBJECTS[route];
  const worded = (part) => (Object.hasOwn(SUBJECTS, part) ? SUBJECTS[part] : part.replace(/[_-]/g, " "));
  return route.split("/").filter((part) => part !== "*").map(worded).join(" ");
}

function annotations(ids) {
  const tally = (kind) => [ids.split(", ").filter((id) => id.startsWith(kind)).length, kind];
  return ["tag", "note"].map(tally).filter(([n]) => n).map(([n, kind]) => count(n, kind)).join(", ");
}

function withoutIds({ action, resource, details: text }) {
  if (action === "query") return "";
  if (resource === "annotations") return text.replace(/(?<=: )(?:tag|note)_[\w, -]+$/, annotations);
  if (resource === "installers") return text.replace(/^kid_[\w-]+(: )?/, "An install line ");
  if (resource === "retractions") return text.replace(/\bkid_[\w-]+/, "a key");
  return NAMED.includes(`${action} ${resource}`) ? text.replace(/^[\w-]+: /, "") : text;
}

/** `hosts` is from `hostnames`. An agent that has been removed keeps its id. */
export function details(entry, hosts) {
  const { action, resource, details: text } = entry;
  if (action === "query") return `${count(entry.count, "request")} in that minute`;
  if (["organisations", "sso"].includes(resource) && text.startsWith("{")) return settings(text);
  if (resource === "evidence") return text.replace(/^\S+: /, "A report with the digest ");
  const said = withoutIds(entry).replace(AGENT_ID, (id) => hosts.get(id) ?? id);
  return ["airgap/import", "actions"].includes(resource) ? withMoments(said) : said;
}
