import { api } from "../../js/api.js";
import { h, put } from "../../js/dom.js";
import { muted } from "../../js/format.js";
import { action, ask, copy, done, field } from "../../js/forms.js";
import { card, choices, notice, row } from "../../js/layout.js";
import { session } from "../../js/session.js";
import { RECIPES } from "./recipes.js";

const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;

// In memory only: it outlasts a change of recipe, but not a reload or a sign-out.
let key = "";
addEventListener("sessionchange", () => (key = ""));

const paragraph = (text) =>
  h("p", {}, text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part)));

function snippet(code, feedKey) {
  const intel = new URL(`${api.intel.url}/`, location.href).href;
  const text = code.replaceAll(/\bKEY\b/g, feedKey).replaceAll("https://intel.example/", intel);
  return h("div", { class: "snippet" }, h("pre", {}, text), copy(text));
}

export function feeds({ query }) {
  const chosen = Object.hasOwn(RECIPES, query.for) ? query.for : "pfsense";
  const recipe = RECIPES[chosen];
  const parts = h("div", { class: "stack" });
  function use(given) {
    key = given.trim();
    // The recipes go into addresses and shells, so only what looks like a key is put in them.
    const fit = /^[\w.-]+$/.test(key) && key !== session.token;
    put(
      parts,
      key && !fit ? notice("warn", "That is not a key of the role feed.") : null,
      recipe.steps.map(({ text, code }) => (code ? snippet(code, fit ? key : "KEY") : paragraph(text))),
    );
  }
  const oninput = (event) => use(event.target.value);
  const entry = field("Feed key", "key", { value: key, autocomplete: "off", size: 44, oninput });
  function create() {
    const name = field("Name", "name", { required: true, value: recipe.name });
    ask("New feed key", name, "Create", async (body) => {
      const made = await api.account.post("/api/keys", { ...body, role: "feed" });
      entry.control.value = made.key;
      use(made.key);
      done("The key is filled in. Copy what you need now: it is not shown again.");
    });
  }
  use(key);
  const mayCreate = api.account && session.may("admin");
  const names = Object.entries(RECIPES).map(([id, { name }]) => [id, name]);
  const local = LOOPBACK.test(new URL(api.intel.url, location.href).hostname);
  return [
    card(
      "Firewall or resolver",
      row(choices("Firewall or resolver", "for", names, chosen)),
      h("div", { class: "row feed-key" }, entry, mayCreate && action("Create a feed key", create)),
      muted(
        mayCreate ? "Paste a key of the role feed, or create one" : "Ask an admin for a feed key",
        ", to take the place of KEY below. It can read intel's lists and change nothing.",
      ),
    ),
    card(
      recipe.name,
      parts,
      local && muted("Only this machine can reach that host. Elsewhere, use intel's own name."),
    ),
  ];
}
