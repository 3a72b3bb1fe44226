// What the pages that span intel and fleet have in common.

import { api } from "../../js/api.js";
import { session } from "../../js/session.js";

const PATIENCE = 20_000;

/** Whether the service is deployed, and the user has the role. */
export const may = (service, role) => Boolean(api[service]) && session.may(role);

/** A whole envelope. These pages ask several services, so one that hangs is soon given up. */
export async function fetchSoon(service, path, options = {}) {
  const signal = AbortSignal.timeout(PATIENCE);
  return (await api[service].send(options.method ?? "GET", path, { ...options, signal })).json();
}

/** The items of all of a list's pages. */
export async function everyItem(service, path, query) {
  const items = [];
  for (let page = 1, pages = 1; page <= pages; page++) {
    const answer = await fetchSoon(service, path, { query: { ...query, page, limit: 100 } });
    items.push(...answer.data);
    pages = answer.pagination.pages;
  }
  return items;
}

export const total = async (service, path, query) =>
  (await fetchSoon(service, path, { query: { ...query, limit: 1 } })).pagination.total;

/** Gives `fallback` for a service's failure, and lets a fault of the console's through. */
export const orElse = (fallback) => (error) => {
  if (!("status" in error)) throw error;
  return fallback;
};
