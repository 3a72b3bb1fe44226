import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { code, count, muted } from "../../js/format.js";
import { action, ask, done, field } from "../../js/forms.js";
import { card, empty, pager, table } from "../../js/layout.js";
import { redraw } from "../../js/router.js";
import { askForValue, overrideColumns } from "./parts.js";

const ON_FLEET = "An entry also holds on its organisation's agents, and ends their blocks of it.";
const QUESTIONS = {
  confirmation_required: ["Allowlist all of this?", "Allowlist all of it", { confirm: true }],
  would_disclose: ["Disclose a marked value?", "Allowlist and disclose", { disclose: true }],
};

/** How many known indicators lie in an address, a range or a domain. Any other value stands for itself. */
async function covered({ id, type, value }) {
  if (type !== "domain" && type !== "ip") return id ? 1 : 0;
  return api.intel.total("/api/iocs", { within: value, exact: true });
}

export async function askToAllow(ioc) {
  const { value } = ioc;
  const fields = [
    h("p", {}, code(value), " stays off every list, with all that lies in it."),
    h("p", {}, `It covers ${count(await covered(ioc), "known indicator")}.`),
    field("Reason", "reason", { required: true }),
    field("Expires (optional, UTC)", "expiresAt", { type: "date" }),
    api.fleet && muted(ON_FLEET),
  ];
  ask("Never block this", fields, "Add to allowlist", (given) => addOrAsk({ value, ...given }));
}

async function addOrAsk(entry) {
  try {
    await add(entry);
  } catch (error) {
    if (!(error.code in QUESTIONS)) throw error;
    const [question, answer, consent] = QUESTIONS[error.code];
    // Without the field's name and the advice, which are for programs.
    const effect = error.message.replace(/^value: | If you mean .*/g, "");
    ask(question, [h("p", {}, effect)], answer, () => addOrAsk({ ...entry, ...consent }));
  }
}

async function add(entry) {
  const answer = await api.intel.post("/api/allowlist", entry);
  done(`Added. It covers ${count(answer.affected, "known indicator")}.`, answer);
  redraw();
}

/** `vedette allow` writes an entry on fleet too, which would go on holding. Gives any warnings. */
async function removeFromFleet({ value, org_id }) {
  try {
    const own = await api.fleet.get("/api/allowlist", { value, org_id });
    for (const { id } of own) await api.fleet.delete(`/api/allowlist/${id}`);
    return [];
  } catch (error) {
    return [`Fleet may still have an entry of its own for ${value}. ${error.message}`];
  }
}

async function holds(entry) {
  const isWide = entry.type === "domain" || (entry.type === "ip" && entry.value.includes("/"));
  return isWide && h("p", {}, `It holds ${count(await covered(entry), "known indicator")}.`);
}

async function remove(entry) {
  const warning = [
    h("p", {}, code(entry.value), " is scored again, and may be blocked at once."),
    await holds(entry),
    api.fleet && h("p", {}, "If fleet has an entry of its own for it, that is removed too."),
  ];
  ask("Remove this entry?", warning, "Remove entry", async () => {
    await api.intel.delete(`/api/allowlist/${entry.id}`);
    done("The entry is removed.", { warnings: api.fleet && (await removeFromFleet(entry)) });
    redraw();
  });
}

export async function allowlist({ query }) {
  const { data, pagination } = await api.intel.page("/api/allowlist", { page: query.page });
  const none = empty("No entries", "Add your own ranges and domains, so that none is blocked.");
  return card(
    ["Never blocked", action("New entry", () => askForValue("New entry", askToAllow), "primary")],
    muted("Intel keeps these off its lists. ", api.fleet && ON_FLEET),
    table("Entries", overrideColumns(remove), data, none),
    pager(pagination),
  );
}
