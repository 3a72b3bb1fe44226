// Techniques under their tactics, in the order of an attack.

import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { number } from "../../js/format.js";
import { empty } from "../../js/layout.js";

const ORDER = [
  "Reconnaissance", "Resource Development", "Initial Access", "Execution", "Persistence",
  "Privilege Escalation", "Defense Evasion", "Credential Access", "Discovery", "Lateral Movement",
  "Collection", "Command and Control", "Exfiltration", "Impact",
];
const place = (tactic) => (ORDER.includes(tactic) ? ORDER.indexOf(tactic) : ORDER.length);

const cell = ({ id, name, count, intensity }) =>
  h("li", { class: `heat-${intensity}` }, h("span", {}, id), h("b", {}, number(count)),
    h("span", {}, name));

export async function heatmap(period) {
  const { techniques } = await api.intel.get("/api/query/mitre-heatmap", { period });
  if (!techniques.length) {
    return empty("No techniques", "They come from sightings with a category. Try a longer period.");
  }
  const tactics = [...Map.groupBy(techniques, (each) => each.tactic)];
  const column = ([tactic, cells]) =>
    h("div", {}, h("h3", {}, tactic), h("ul", {}, cells.map(cell)));
  tactics.sort(([a], [b]) => place(a) - place(b));
  return h("div", { class: "heatmap" }, tactics.map(column));
}
