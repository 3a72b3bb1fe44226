// Which policy a host with certain tags gets.

import { api } from "../../js/api.js";

/** Those of an organisation and then the global ones, each newest first, as fleet tries them. */
export async function candidates(org_id) {
  const found = [];
  for (let page = 1, pages = 1; page <= pages; page++) {
    const { data, pagination } = await api.fleet.page("/api/policy", { org_id, page, limit: 100 });
    found.push(...data.filter((policy) => !policy.withdrawnAt));
    // It matches every host, so it hides all the rest.
    if (found.some((policy) => policy.org_id && !policy.tags.length)) break;
    pages = pagination.pages;
  }
  return [...found.filter((policy) => policy.org_id), ...found.filter((policy) => !policy.org_id)];
}

export const policyFor = (policies, tags) =>
  policies.find((policy) => policy.tags.every((tag) => tags.includes(tag)));
