// What fleet's pages have in common.

import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { code } from "../../js/format.js";
import { action, select } from "../../js/forms.js";
import { empty, row } from "../../js/layout.js";
import { orgName, orgSelect } from "../../js/organisations.js";
import { address, link } from "../../js/router.js";
import { session } from "../../js/session.js";

/** Text that an agent or an attacker wrote, which must not reorder its neighbours. */
export const foreign = (text) => h("bdi", {}, text);

export const host = ({ agentId, hostname }) =>
  h("a", { href: address(`/agents/${agentId}`), class: "hostname", title: hostname }, hostname);

const ADDRESS = /^(\d{1,3}(\.\d{1,3}){3}|(?=.*::|(.*:){7})[\da-f:]{2,39}(\.\d{1,3}){0,3})(\/\d{1,3})?$/i;
export const isAddress = (value) => value.length < 50 && ADDRESS.test(value);

/** The `org_id` for a link. Only an operator sees more than one organisation. */
export const linkedOrg = (org_id) => (session.may("operator") ? org_id : null);

/** An address or a range leads to its story in that organisation. Anything else stays text. */
export const addressLink = (value, org_id) =>
  isAddress(value) ? link("/address", code(value), { value, org_id: linkedOrg(org_id) }) : code(value);

/** Any indicator, with the way to the console's page for it. */
export function indicator(value, org_id) {
  const details = api.intel && link("/lookup", "Details", { value }, `Details of ${value}`);
  return h("span", { class: "indicator" }, addressLink(value, org_id), !isAddress(value) && details);
}

const TERMS = new Map([
  ["ip", "address"], ["src", "source"], ["dst", "destination"], ["pid", "process ID"],
  ["ppid", "parent process ID"], ["id", "ID"], ["uid", "user ID"], ["url", "URL"], ["dns", "DNS"],
  ["yara", "YARA"], ["sigma", "Sigma"], ["sha256", "SHA-256"], ["md5", "MD5"],
]);

/** A program's name for something as a person's: "sourceIp" is "Source address". */
export function label(name) {
  const plain = /^[a-z][a-zA-Z\d_]*$/.test(name);
  if (!plain) return name;
  const parts = name.split(/_|(?<=[a-z\d])(?=[A-Z])/).map((part) => part.toLowerCase());
  const text = parts.map((part) => TERMS.get(part) ?? part).join(" ");
  return text[0].toUpperCase() + text.slice(1);
}

function detail(value, org_id) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (Array.isArray(value)) return value.map((each, n) => [n > 0 && ", ", detail(each, org_id)]);
  return typeof value === "object" ? pairs(value, org_id) : addressLink(String(value), org_id);
}

/** An object's entries, such as an event's details or a rule's settings. */
export function pairs(object, org_id) {
  const pair = ([key, value]) =>
    h("div", {}, h("dt", {}, foreign(label(key))), h("dd", {}, detail(value, org_id)));
  const entries = Object.entries(object ?? {}).filter(([, value]) => value != null);
  return entries.length ? h("dl", { class: "pairs" }, entries.map(pair)) : null;
}

const chip = (tag) => h("bdi", { class: "tag plain" }, tag);
export const tags = (names) => (names.length ? row(names.map(chip)) : null);
export const splitTags = (text = "") => text.split(",").map((tag) => tag.trim()).filter(Boolean);

const owner = ({ org_id }) => (org_id ? foreign(orgName(org_id)) : "Global");

/** An operator's lists span organisations. */
export const orgColumn = () => session.may("operator") && ["Organisation", owner, "name"];
export const orgFact = (thing) => session.may("operator") && ["Organisation", owner(thing)];

/** Tells an operator, in a dialog, whose hosts it is about. */
export const orgLine = (org_id) =>
  session.may("operator") && org_id && h("p", {}, "Organisation: ", h("strong", {}, owner({ org_id })));

/** A cell's second line, which spares the table a column. */
export const beneath = (...text) => h("div", { class: "muted beneath" }, text);

/** `none` names the choice of no organisation. */
export const orgField = (query, none = "Any") => orgSelect("Organisation", query.org_id, none);

export const ownOrg = async () => (session.user ?? (await api.fleet.get("/api/whoami"))).org_id;

export const hostsOf = (org_id) => api.fleet.total("/api/agents", { org_id });

export const anyOf = (label, name, values, query) =>
  select(label, name, [["", "Any"], ...values], query[name]);

/** The parts of the address that the API is to see. */
export const pick = (query, ...names) =>
  Object.fromEntries([...names, "org_id", "page"].map((name) => [name, query[name]]));

/** An empty list is either filtered away or truly empty, and the advice differs. */
export function nothing(asked, path, title, ...advice) {
  if (!Object.values(asked).some(Boolean)) return empty(title, advice);
  return empty("Nothing matches.", "Change the filters, or ", link(path, "clear them"), ".");
}

/** Filters or a way back on the left, and the state and actions on the right. */
export const toolbar = (left, ...right) =>
  h("div", { class: "toolbar" }, left || h("span"), row(right));

/** A row's button, with a name that tells it from those of the other rows. */
export function rowAction(text, subject, act, kind) {
  const button = action(text, act, kind);
  button.ariaLabel = `${text} ${subject}`;
  return button;
}

export const progress = (label, value, max) =>
  h("progress", { class: "share", "aria-label": label, value, max: max || 1 });
