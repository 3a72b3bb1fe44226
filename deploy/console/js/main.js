// Chooses the page for the address, and draws it in the frame.

import { pages as account } from "../pages/account/index.js";
import { confirmIdentity } from "../pages/account/reauthenticate.js";
import { signIn } from "../pages/account/signin.js";
import { takeProviderReturn } from "../pages/account/sso.js";
import { requiredTwoFactor } from "../pages/account/twofactor.js";
import { unverifiedBanner } from "../pages/account/verification.js";
import { pages as admin } from "../pages/admin/index.js";
import { pages as fleet } from "../pages/fleet/index.js";
import { pages as intel } from "../pages/intel/index.js";
import { pages as policies } from "../pages/policies/index.js";
import { pages as sources } from "../pages/sources/index.js";
import { pages as start } from "../pages/start/index.js";
import { api, prompts } from "./api.js";
import { h, put } from "./dom.js";
import { whomToAsk } from "./errors.js";
import { bookmark } from "./focus.js";
import { brand, fillFrame, frame, outageBanner, searchBox, unfold } from "./frame.js";
import { identify, watchIdentity } from "./identity.js";
import { watchInput } from "./idle.js";
import { empty, load } from "./layout.js";
import { learnOrganisations } from "./organisations.js";
import { current, match } from "./router.js";
import { session } from "./session.js";
import { revocationNotice, watchRevocations } from "./signout.js";

/**
 * @typedef {object} Visit
 * @property {Record<string, string>} params The values of the path's `:names`.
 * @property {any} query Texts, by name.
 * @property {AbortSignal} signal Ends when the page is left.
 *
 * @typedef {object} Page
 * @property {string} title
 * @property {(visit: Visit) => unknown} render Gives what `put` takes, or a promise of it.
 * @property {string} [path] Such as "/agents/:id". One that stands in for others has none.
 * @property {string} [nav] Its group in the menu: one of those in frame.js.
 * @property {string} [service] It exists only where this service is deployed.
 * @property {string} [role] The least that may see it, if more than a viewer.
 * @property {boolean} [trusted] It is kept for trusted organisations.
 * @property {boolean} [open] It needs no sign-in, and has no frame.
 */

/** @type {Page[]} */
const PAGES = [...start, ...intel, ...sources, ...fleet, ...policies, ...admin, ...account];

/** Why a page cannot be shown, and who can change that. @param {Page} [page] */
function obstacle(page) {
  if (!page || (page.service && !api[page.service])) return empty("There is no such page.", "Choose one from the menu.");
  const role = !session.may(page.role ?? "viewer") && page.role;
  const untrusted = page.trusted && !session.trusted;
  const needs = [role && `the ${role} role`, untrusted && "a trusted organisation"].filter(Boolean);
  return empty(
    `“${page.title}” needs ${needs.join(" and ")}.`,
    role && `You have the ${session.role} role. ${whomToAsk(role)} `,
    untrusted && "The operator of this Vedette decides which organisations are trusted.",
  );
}

const root = document.getElementById("app");
const main = root.querySelector("main");
const banners = h("div", { class: "stack banners" });
let leaving = new AbortController();
/** What is on the screen, and the `rights` and `labels` that it was drawn for. */
let shown = null;

/** @param {Page} page */
const allowed = (page) =>
  (!page.service || api[page.service]) &&
  session.may(page.role ?? "viewer") &&
  (!page.trusted || session.trusted);
const listed = () => PAGES.filter((page) => page.nav && allowed(page));

/** What decides a page's buttons. */
function rights() {
  const { org_id, tier, needsTwoFactor } = session.user ?? {};
  return JSON.stringify([session.role, session.trusted, org_id, tier, needsTwoFactor]);
}

/** What only the frame shows. */
function labels() {
  const { name, email, emailVerified } = session.user ?? session.key ?? {};
  return JSON.stringify([name, email, emailVerified, session.awaiting]);
}

function drawFrame() {
  shown.labels = labels();
  fillFrame(listed(), shown.path);
  put(banners, outageBanner(), unverifiedBanner());
}

/** @param {Page} page */
function draw(page, path, visit) {
  const samePath = path === shown?.path;
  const refocus = samePath ? bookmark() : () => {};
  const heading = h("h1", { tabindex: -1 }, page.title);
  const render = async () => {
    if (!page.open) await learnOrganisations();
    return visit.signal.aborted ? null : page.render(visit);
  };
  const body = load(render, () => refocus(heading));

  const layout = page.open ? "entry" : "frame";
  if (root.className !== layout) put(root, !page.open && frame, main).className = layout;
  put(main, page.open ? brand() : banners, heading, body, page === signIn && revocationNotice);
  shown = { path, rights: rights(), needsSession: !PAGES.includes(page) || !page.open };
  drawFrame();
  document.title = `${page.title} · Vedette`;
  if (!samePath) scrollTo(0, 0);
  return heading;
}

/** Draws the page of the present address. Gives its heading, unless something else came first. */
async function show() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const { path, query } = current();
  let page = PAGES.find((each) => match(each.path, path));
  if (session.token && !session.user && !session.key && !session.awaiting && !page?.open) {
    await identify();
    if (signal.aborted) return null;
  }
  const params = page && match(page.path, path);
  if (!page?.open && !session.token) page = signIn;
  else if (!page?.open && session.user?.needsTwoFactor) page = requiredTwoFactor;
  else if (!page || !allowed(page)) {
    const [first] = path === "/" ? listed() : [];
    if (first) {
      location.replace(`#${first.path}`);
      return null;
    }
    const wanted = page;
    page = { title: "Not available", render: () => obstacle(wanted) };
  }
  return draw(page, path, { params, query, signal });
}

async function navigate() {
  for (const open of document.querySelectorAll("dialog")) open.close();
  const { path, query } = current();
  searchBox.value = (path === "/search" && query.q) || "";
  unfold(false);
  (await show())?.focus({ preventScroll: true });
}

/** Redraws no more than it must, and leaves a dialog open: either may hold something half typed. */
async function catchUp() {
  if (!shown?.needsSession || !(session.user || session.key || session.awaiting)) return;
  if (shown.rights !== rights()) {
    const heading = await show();
    if (document.activeElement === document.body) heading?.focus({ preventScroll: true });
  } else if (shown.labels !== labels()) drawFrame();
}

prompts.confirmIdentity = confirmIdentity;
takeProviderReturn();
watchInput();
watchRevocations();
addEventListener("hashchange", navigate);
addEventListener("sessionchange", navigate);
navigate();
watchIdentity(catchUp);
