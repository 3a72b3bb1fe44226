// What surrounds every page. It is built once, so that it keeps its focus, scroll and typed text.

import { h, put } from "./dom.js";
import { action } from "./forms.js";
import { notice } from "./layout.js";
import { go } from "./router.js";
import { session } from "./session.js";
import { signOut } from "./signout.js";
import { themeSwitch } from "./theme.js";

const GROUPS = ["Start", "Intelligence", "Sources", "Fleet", "Reports", "Account"];

export const brand = () => h("p", { class: "brand" }, h("img", { src: "icon.svg", alt: "" }), "Vedette");

export const searchBox = h("input", {
  type: "search",
  "aria-label": "Search",
  "aria-keyshortcuts": "/",
  placeholder: "Search an address, a hash, a host or any text",
  autocomplete: "off",
  autocapitalize: "off",
  spellcheck: "false",
});

function search(event) {
  event.preventDefault();
  const q = searchBox.value.trim();
  if (q) go("/search", { q });
}

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || !searchBox.isConnected) return;
  if (document.activeElement.matches("input, textarea, select, dialog *")) return;
  event.preventDefault();
  searchBox.focus();
  searchBox.select();
});

const who = h("p", { class: "muted" });
const groups = h("div", { class: "groups", onclick: (event) => event.target.href && unfold(false) });
const toggle = h(
  "button",
  { type: "button", class: "menu", "aria-expanded": "false", onclick: () => unfold(toggle.ariaExpanded === "false") },
  "Menu",
);

/** Only a phone folds the menu. */
export function unfold(open) {
  toggle.ariaExpanded = String(open);
}

function foldOnEscape({ key }) {
  if (key !== "Escape") return;
  unfold(false);
  toggle.focus();
}

export const frame = [
  h(
    "header",
    { class: "top" },
    action("Skip to the page", () => document.querySelector("h1").focus(), "skip"),
    brand(),
    h("form", { role: "search", onsubmit: search }, searchBox, h("kbd", { "aria-hidden": "true" }, "/")),
    h("div", { class: "row who" }, who, themeSwitch(), action("Sign out", () => signOut())),
  ),
  h("nav", { class: "side", "aria-label": "Pages", onkeydown: foldOnEscape }, toggle, groups),
];

/** Lists `pages`, marks the one that `path` belongs to, and says who is signed in. */
export function fillFrame(pages, path) {
  const link = (page) => {
    const here = path === page.path || path.startsWith(`${page.path}/`);
    return h("a", { href: `#${page.path}`, "aria-current": here && "page" }, page.title);
  };
  const group = (name) => {
    const links = pages.filter((page) => page.nav === name).map(link);
    return links.length > 0 && h("div", { role: "group", "aria-label": `${name} pages` }, name !== "Start" && h("p", {}, name), links);
  };
  put(groups, GROUPS.map(group));
  const { name, role } = session.user ?? session.key ?? {};
  put(who, name && `${name}, ${role}`);
}

export function outageBanner() {
  if (!session.awaiting) return null;
  const shown = session.user || session.key ? "the role that you last had" : "a viewer";
  const text = `The ${session.awaiting} service does not answer. Until it does, you see the pages of ${shown}.`;
  return h("div", { role: "status" }, notice("warn", text));
}
