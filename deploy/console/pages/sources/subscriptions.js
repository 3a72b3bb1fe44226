// Subscriptions, with their health and what each adds. News changes only text, never a control.

import { api } from "../../js/api.js";
import { h, put } from "../../js/dom.js";
import { NONE, badge, code, count, muted, number, time } from "../../js/format.js";
import { action, ask, done } from "../../js/forms.js";
import { card, empty, facts, figures, notice, table } from "../../js/layout.js";
import { go, link, redraw } from "../../js/router.js";
import { marking } from "../intel/parts.js";
import { FORMATS } from "./parts.js";
import { askToEdit, askToSubscribe, every, freeFeeds } from "./subscribe.js";

const PATH = "/api/subscriptions";
const WHILE_FETCHING_MS = 2000;
const OTHERWISE_MS = 15_000;
const HEALTH = { ok: ["working", "good"], error: ["failing", "bad"], pending: ["fetching", "warn"] };

const entries = (n) => `${number(n)} ${n === 1 ? "entry" : "entries"}`;
const health = ({ paused, status }) => (paused ? badge("paused") : badge(HEALTH[status][0], HEALTH[status][1]));
const lastWorked = (each) => (each.succeededAt ? time(each.succeededAt) : "never");
const next = (each) => (each.paused ? NONE : each.status === "pending" ? "now" : time(each.dueAt));
const counted = (name) => (each) => number(each.contribution?.[name]);
/** Rounded down, so that 100% means all. */
const share = (part, whole) => `${Math.floor((100 * part) / whole) || "<1"}%`;

/** The subscriptions, kept fresh until the page is left. */
class Watch {
  #views = [];
  #comparedAt = null;
  #contributions = new Map();
  #wake = null;
  trouble = h("div");

  constructor(items, signal) {
    this.items = items;
    this.#run(signal);
  }

  find = (id) => this.items.find((each) => each.id === id);
  name = (id) => this.find(id)?.options.source ?? "another organisation's";
  refresh = () => this.#wake?.();

  /** A node that shows `draw(subscription)`, now and after each change. */
  live(id, draw, tag = "span") {
    const node = h(tag, { class: tag === "div" && "stack" });
    let drawn;
    const update = () => {
      const own = this.find(id);
      const state = own && { ...own, contribution: this.#contributions.get(id) };
      if (!state || drawn === JSON.stringify(state)) return;
      drawn = JSON.stringify(state);
      put(node, draw(state));
    };
    this.#views.push(update);
    update();
    return node;
  }

  /** A comparison reads every entry, so it is made only after a fetch has worked. */
  async #compare() {
    const fetches = this.items.map((each) => each.succeededAt).join();
    if (fetches === this.#comparedAt) return;
    const compared = await api.intel.all(PATH, { compare: true });
    this.#contributions = new Map(compared.map((each) => [each.id, each.contribution]));
    this.#comparedAt = fetches;
    for (const update of this.#views) update();
  }

  async #run(signal) {
    for (let first = true; !signal.aborted; first = false) {
      const woken = new Promise((resolve) => {
        this.#wake = resolve;
      });
      try {
        if (!first) this.items = await api.intel.all(PATH);
        for (const update of this.#views) update();
        await this.#compare();
        put(this.trouble);
      } catch (error) {
        put(this.trouble, notice("bad", `This may be out of date. ${error.message}`));
      }
      const fetching = this.items.some(({ status }) => status === "pending");
      const timer = setTimeout(this.#wake, fetching ? WHILE_FETCHING_MS : OTHERWISE_MS);
      await woken;
      clearTimeout(timer);
    }
  }
}

export async function subscriptions({ signal }) {
  const watch = new Watch(await api.intel.all(PATH), signal);
  const live = (draw) => (each) => watch.live(each.id, draw);
  const overlap = ({ contribution: own }) =>
    own?.overlaps.slice(0, 3).map((other) => `${watch.name(other.id)} ${share(other.entries, own.live)}`).join(", ") || NONE;
  const headings = [
    ["Source", (each) => [link(`/subscriptions/${each.id}`, each.options.source), " ", marking(each.options)]],
    ["Health", live((each) => [health(each), " ", each.error && muted(each.error)])],
    ["Last worked", live(lastWorked)],
    ["Next fetch", live(next)],
    ["Entries", live((each) => number(each.entries)), "num"],
    ["Listed", live(counted("listed")), "num"],
    ["In no other", live(counted("unique")), "num"],
    ["Most overlap", live(overlap)],
  ];
  const none = empty("No subscriptions", "Choose a free feed below, or subscribe to any address.");
  return [
    card(
      ["Followed", action("New subscription", () => askToSubscribe(), "primary")],
      table("Subscriptions", headings, watch.items, none),
      watch.trouble,
    ),
    freeFeeds(watch.items),
  ];
}

async function askToRemove(id) {
  const own = (await api.intel.all(PATH, { compare: true })).find((each) => each.id === id);
  if (!own) return go("/subscriptions");
  const warning = [
    h("p", {}, "This ends ", code(own.options.source), `, and deletes its evidence for ${entries(own.entries)}.`),
    h("p", {}, `Up to ${count(own.contribution.listed, "indicator")} will leave the lists. Those with enough other evidence stay.`),
  ];
  ask("Remove the subscription?", warning, "Remove subscription", async () => {
    const answer = await api.intel.delete(`${PATH}/${id}`);
    done(`Removed, and ${count(answer.delisted, "indicator")} left the lists.`, answer);
    go("/subscriptions");
  });
}

function controls(watch, { id, paused }) {
  async function fetchNow(force) {
    await api.intel.post(`${PATH}/${id}/refresh`, { force });
    done("It is being fetched.");
    watch.refresh();
  }
  function askToForce() {
    const warning =
      "The next answer is accepted even if it has shrunk or changed its format. " +
      `It replaces the ${entries(watch.find(id).entries)} held now.`;
    ask("Accept a doubtful answer?", h("p", {}, warning), "Fetch and accept", () => fetchNow(true));
  }
  async function toggle() {
    await api.intel.patch(`${PATH}/${id}`, { paused: !paused });
    done(paused ? "Resumed." : "Paused. Its entries stay, and fade with age.");
    redraw();
  }
  return [
    !paused && [action("Fetch now", () => fetchNow(false)), action("Force a fetch", askToForce)],
    action(paused ? "Resume" : "Pause", toggle),
    action("Edit", () => askToEdit(watch.find(id))),
    action("Remove", () => askToRemove(id), "danger"),
  ];
}

const state = (own, { options } = own) => [
  own.error && notice("warn", `${count(own.failures, "failure")} in a row. The last: ${own.error}`),
  code(own.url),
  facts([
    ["Health", health(own)],
    ["Last worked", lastWorked(own)],
    ["Last tried", time(own.checkedAt)],
    ["Next fetch", next(own)],
    ["Fetched", every(own.intervalMinutes)],
    ["Credentials", own.headerName ? `${own.headerName} header` : "none"],
    options.format && ["Read as", FORMATS[options.format]],
    options.category && ["Category", options.category],
    options.severity && ["Severity", badge(options.severity)],
    options.confidence != null && ["Confidence", options.confidence],
    options.campaign && ["Campaign", options.campaign],
    !options.historic && ["Counted from", "each fetch"],
    options.dates && ["Dates", options.dates],
  ]),
];

const worth = (own) =>
  figures([
    ["Entries", number(own.entries)],
    ["Still live", counted("live")(own)],
    ["Listed", counted("listed")(own)],
    ["In no other feed", counted("unique")(own)],
    ["Sighted in 30 days", counted("sighted")(own)],
    ["Allowlisted", counted("allowlisted")(own)],
  ]);

export async function subscription({ params: { id }, signal }) {
  const items = await api.intel.all(PATH);
  const own = items.find((each) => each.id === id);
  if (!own) return empty("No such subscription", link("/subscriptions", "See those that there are"));
  const watch = new Watch(items, signal);
  function overlaps({ contribution }) {
    if (!contribution) return muted("Comparing…");
    const headings = [
      ["Also in", (other) => watch.name(other.id)],
      ["Entries", (other) => number(other.entries), "num"],
      ["Share of its live entries", (other) => share(other.entries, contribution.live), "num"],
    ];
    const none = empty("No overlap", "No other subscription has any of its entries.");
    return table("Overlap", headings, contribution.overlaps, none);
  }
  const { source } = own.options;
  const heading = h("span", {}, source, " ", marking(own.options));
  return [
    card([heading, link("/indicators", "Indicators", { source }), controls(watch, own)], watch.live(id, state, "div")),
    watch.trouble,
    watch.live(id, worth, "div"),
    card("Overlap", watch.live(id, overlaps, "div")),
  ];
}
