// Organisations by name. An operator knows them all, and anyone else her own.

import { api, PATIENCE } from "./api.js";
import { field, select } from "./forms.js";
import { session } from "./session.js";

let names = new Map();
addEventListener("sessionchange", () => session.may("operator") || names.clear());

/** main.js calls it before each page. If account cannot say, the names last heard stay. */
export async function learnOrganisations() {
  if (!api.account || session.awaiting || !session.may("operator")) return;
  const signal = AbortSignal.timeout(PATIENCE);
  try {
    const found = await api.account.all("/api/orgs", { limit: 1000 }, signal);
    names = new Map(found.map(({ id, name }) => [id, name]));
  } catch (error) {
    if (!("status" in error) && !signal.aborted) throw error;
  }
}

/** Its id, if its name is not known. */
export const orgName = (id) =>
  names.get(id) ?? (id && id === session.user?.org_id ? session.user.orgName : null) ?? id;

/** For operators only, a control named org_id. `blank` words the choice of none; null omits it. */
export function orgSelect(label, chosen, blank = "All") {
  if (!session.may("operator")) return null;
  if (!names.size) return field(label, "org_id", { value: chosen, placeholder: blank });
  const known = [...names].sort(([, one], [, other]) => one.localeCompare(other));
  const unknown = chosen && !names.has(chosen) && chosen;
  return select(label, "org_id", [blank && ["", blank], unknown, ...known].filter(Boolean), chosen);
}
