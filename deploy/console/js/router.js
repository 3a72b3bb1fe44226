// Addresses are `#/path?query`, so that every view can be bookmarked and no server sees a token.

import { queryString } from "./api.js";
import { h } from "./dom.js";

export const address = (path, query) => `#${path}${queryString(query)}`;

/** `label` is its name for a screen reader, where `text` alone would not tell it from others. */
export const link = (path, text, query, label) =>
  h("a", { href: address(path, query), "aria-label": label }, text);

export function current() {
  const [, path, query] = /^#?([^?]*)\??(.*)$/s.exec(location.hash);
  return { path: path || "/", query: Object.fromEntries(new URLSearchParams(query)) };
}

/** Draws the present page afresh. */
export const redraw = () => dispatchEvent(new Event("hashchange"));

export function go(path, query) {
  if (location.hash === address(path, query)) redraw();
  else location.hash = address(path, query);
}

/** The present address with these changes to its query, back at the first page. */
export function withQuery(changes) {
  const { path, query } = current();
  return address(path, { ...query, page: null, ...changes });
}

/** The values of a pattern's `:names`, or null if the path is another. */
export function match(pattern, path) {
  const found = new RegExp(`^${pattern.replace(/:(\w+)/g, "(?<$1>[\\w.~-]+)")}$`).exec(path);
  return found && { ...found.groups };
}
