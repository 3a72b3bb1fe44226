// The form that makes or edits a subscription, and the free feeds that fill it in.

import { api } from "../../js/api.js";
import { h, put } from "../../js/dom.js";
import { count, muted } from "../../js/format.js";
import { action, ask, done, field, select } from "../../js/forms.js";
import { card, notice, table } from "../../js/layout.js";
import { go, link, redraw } from "../../js/router.js";
import { KNOWN_FEEDS } from "./known-feeds.js";
import { markingOption, readingOptions } from "./parts.js";

const PATH = "/api/subscriptions";
const INTERVAL = { type: "number", min: 1, max: 7 * 24 * 60, required: true };
const SECRET = { type: "password", autocomplete: "new-password" };
const SIGN_IN = [["none", "None"], ["basic", "User and password"], ["header", "Secret header"]];

export const every = (minutes) =>
  `every ${minutes % 60 ? count(minutes, "minute") : count(minutes / 60, "hour")}`.replace(" 1 ", " ");

function credentials(isStored) {
  const controls = {
    basic: [
      field("User", "user", { required: true, autocomplete: "off" }),
      field("Password", "password", SECRET),
    ],
    header: [
      field("Header name", "header.name", { required: true, value: "Authorization" }),
      field("Header value", "header.value", { ...SECRET, required: true }),
    ],
  };
  const box = h("div", { class: "options" });
  const kind = select("Credentials", "credentials", isStored ? [["keep", "As stored"], ...SIGN_IN] : SIGN_IN);
  kind.control.onchange = () => put(box, controls[kind.control.value]);
  return [kind, box];
}

/** Null removes the stored header, and undefined keeps it. */
function secretHeader({ credentials: kind, user, password = "", ...given }) {
  if (kind === "header") return { name: given["header.name"], value: given["header.value"] };
  if (kind !== "basic") return kind === "none" ? null : undefined;
  if (user.includes(":")) throw new Error("The user's name cannot have a colon.");
  const bytes = new TextEncoder().encode(`${user}:${password}`);
  return { name: "Authorization", value: `Basic ${btoa(String.fromCharCode(...bytes))}` };
}

const fields = (chosen, ...more) => [
  field("Address", "url", { type: "url", required: true, value: chosen.url }),
  muted("A file, a MISP feed's manifest.json, a TAXII collection or another Vedette's change feed."),
  h(
    "div",
    { class: "options" },
    field("Source", "source", { placeholder: "the address's host", value: chosen.source }),
    field("Minutes between fetches", "intervalMinutes", { ...INTERVAL, value: chosen.intervalMinutes ?? 60 }),
    more,
    readingOptions(chosen),
  ),
  credentials(chosen.headerName),
];

const settings = (given) => ({
  url: given.url,
  source: given.source,
  intervalMinutes: Number(given.intervalMinutes),
  format: given.format ?? null,
  category: given.category ?? null,
  severity: given.severity ?? null,
  confidence: given.confidence ? Number(given.confidence) : null,
  campaign: given.campaign ?? null,
  historic: !given.historic,
  dates: given.dates ?? null,
  header: secretHeader(given),
});

const terms = (feed) => [
  feed.terms,
  " ",
  h("a", { href: feed.termsUrl, target: "_blank", rel: "noreferrer" }, "Publisher's terms"),
];

/** With one of the free feeds, the form starts with its settings. */
export function askToSubscribe(feed) {
  const parts = [feed && notice("warn", terms(feed)), fields({ ...feed, source: feed?.name }, markingOption())];
  ask("New subscription", parts, "Subscribe", async (given) => {
    const { id } = await api.intel.post(PATH, { ...settings(given), tlp: given.tlp });
    go(`/subscriptions/${id}`);
  });
}

export function askToEdit(subscription) {
  const before = { ...subscription, ...subscription.options, header: subscription.headerName };
  ask("Edit the subscription", fields(before), "Save", async (given) => {
    // Only what has changed, since another organisation's operator may change just the interval.
    const changes = Object.entries(settings(given)).filter(([name, value]) => value !== before[name]);
    await api.intel.patch(`${PATH}/${subscription.id}`, Object.fromEntries(changes));
    done("Saved. The next fetch applies it to the entries.");
    redraw();
  });
}

export function freeFeeds(subscriptions) {
  function offer(feed) {
    const own = subscriptions.find(({ url }) => url === feed.url);
    return own ? link(`/subscriptions/${own.id}`, "Subscribed") : action("Choose", () => askToSubscribe(feed));
  }
  const headings = [
    ["Feed", (feed) => h("strong", {}, feed.name)],
    ["Holds", (feed) => feed.holds],
    ["Terms", terms],
    ["Actions", offer, "num"],
  ];
  return card(
    "Free feeds",
    muted("The terms here are summaries. Read the publisher's own first: several limit commercial use."),
    table("Free feeds", headings, KNOWN_FEEDS),
  );
}
