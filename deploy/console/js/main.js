// Chooses the page for the address, and draws the frame around it.
//
// A page is { path, title, render, service?, role?, trusted?, nav?, open? }. `nav` names its group
// in the menu, `trusted` keeps it for trusted organisations, and `open` means that it needs no
// sign-in. `render` gets { params, query, signal }, of which the signal ends when the page is left,
// and may be async.

import { pages as account } from "../pages/account/index.js";
import { confirmIdentity } from "../pages/account/reauthenticate.js";
import { signIn, signOut } from "../pages/account/signin.js";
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
import { action } from "./forms.js";
import { watchIdleness } from "./idle.js";
import { empty, load } from "./layout.js";
import { learnOrganisations } from "./organisations.js";
import { current, match } from "./router.js";
import { session } from "./session.js";
import { themeSwitch } from "./theme.js";

/** @type {any[]} */
const PAGES = [...start, ...intel, ...sources, ...fleet, ...policies, ...admin, ...account];
const root = document.getElementById("app");
let leaving = new AbortController();
let shownPath;

const allowed = (page) =>
  (!page.service || api[page.service]) &&
  session.may(page.role ?? "viewer") &&
  (!page.trusted || session.trusted);
const brand = () => h("p", { class: "brand" }, h("img", { src: "icon.svg", alt: "" }), "Vedette");

const MISSING = {
  title: "Not available",
  render: () =>
    empty("There is no such page, or your role may not use it.", "Choose one from the menu."),
};

function menu(path) {
  const listed = PAGES.filter((page) => page.nav && allowed(page));
  const link = (page) => {
    const here = path === page.path || path.startsWith(`${page.path}/`);
    return h("a", { href: `#${page.path}`, "aria-current": here && "page" }, page.title);
  };
  const group = (name) =>
    h("div", {}, h("p", {}, name), listed.filter((page) => page.nav === name).map(link));
  const who = session.user && h("p", { class: "muted" }, `${session.user.name}, ${session.user.role}`);
  return h(
    "header",
    { class: "side" },
    action("Skip to the page", () => root.querySelector("h1").focus(), "skip"),
    brand(),
    h("nav", { "aria-label": "Pages" }, [...new Set(listed.map((page) => page.nav))].map(group)),
    h("div", { class: "row who" }, who, themeSwitch(), action("Sign out", signOut)),
  );
}

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const { path, query } = current();
  let page = PAGES.find((each) => match(each.path, path));
  if (session.token && api.account && !session.user && !page?.open) {
    // If account is down, the others may still know the session.
    session.user = await api.account.get("/api/auth/me").catch(() => null);
    if (signal.aborted) return;
  }
  const params = page && match(page.path, path);
  if (!page?.open && !session.token) page = signIn;
  else if (!page?.open && session.user?.needsTwoFactor) page = requiredTwoFactor;
  else if (!page || !allowed(page)) {
    const first = path === "/" && PAGES.find((each) => each.nav && allowed(each));
    if (first) return location.replace(`#${first.path}`);
    page = MISSING;
  }

  const heading = h("h1", { tabindex: -1 }, page.title);
  const body = load(async () => {
    if (!page.open) await learnOrganisations();
    return page.render({ params, query, signal });
  });
  for (const open of document.querySelectorAll("dialog")) open.close();
  root.className = page.open ? "entry" : "frame";
  const above = page.open ? brand() : unverifiedBanner();
  put(root, !page.open && menu(path), h("main", {}, above, heading, body));
  root.querySelector("nav [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
  document.title = `${page.title} · Vedette`;
  heading.focus({ preventScroll: path === shownPath });
  shownPath = path;
}

prompts.confirmIdentity = confirmIdentity;
takeProviderReturn();
watchIdleness();
addEventListener("hashchange", show);
addEventListener("sessionchange", show);
show();
