// Intel knows a reporter only by its id. Account and fleet have the names.

import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { muted } from "../../js/format.js";
import { link } from "../../js/router.js";
import { session } from "../../js/session.js";

const KINDS = [
  { prefix: "user_", unnamed: "a member", service: "account", path: "/api/org/members", role: "admin" },
  { prefix: "kid_", unnamed: "a key", service: "account", path: "/api/keys", role: "admin" },
  { prefix: "agent_", unnamed: "an agent", service: "fleet", path: "/api/agents", role: "viewer" },
  { prefix: "sub_", unnamed: "a subscription", service: null, path: null, role: null },
];

/** A function that names each of these reporters, or says what kind it is if the name is withheld. */
export async function reporterNames(ids) {
  const { user } = session;
  const names = new Map(user ? [[user.id, user.name]] : []);
  async function learn({ prefix, service, path, role }) {
    const wanted = ids.some((id) => id?.startsWith(prefix) && !names.has(id));
    if (!wanted || !user || !api[service] || !session.may(role)) return;
    // The evidence is worth showing even while the service that has the names is down.
    const all = await api[service].get(path, { limit: 200 }).catch(() => []);
    for (const each of all) names.set(each.id, each.hostname ?? each.name);
  }
  await Promise.all(KINDS.map(learn));
  return (id) => {
    if (!id) return null;
    const kind = KINDS.find(({ prefix }) => id.startsWith(prefix));
    const name = names.has(id) ? h("bdi", {}, names.get(id)) : muted(kind?.unnamed ?? "a key");
    return kind?.service === "fleet" && api.fleet ? link(`/agents/${id}`, name) : name;
  };
}
