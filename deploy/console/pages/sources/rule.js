// One detection rule: reading, writing and deleting it.

import { api } from "../../js/api.js";
import { h, put } from "../../js/dom.js";
import { code, count, time } from "../../js/format.js";
import { action, ask, copy, done, field, form, select, textarea } from "../../js/forms.js";
import { card, facts } from "../../js/layout.js";
import { go } from "../../js/router.js";
import { session } from "../../js/session.js";

export const FAMILIES = { sigma: "Sigma", yara: "YARA", atr: "ATR" };
export const RULE_ID = "[A-Za-z0-9][A-Za-z0-9._\\-]{0,127}";
export const RULE_ID_HINT = "up to 128 letters, digits, dots, hyphens and underscores";

/** Its address in the console, and after /api in intel. */
export const rulePath = ({ family, id }) => `/rules/${family}/${id}`;
export const saveRule = (rule) => api.intel.put(`/api${rulePath(rule)}`, { name: rule.name, content: rule.content });

/** A form with the rule's text. The line that intel refuses is selected and scrolled to. */
function editor(fields, content, save) {
  const label = textarea("Rule", "content", { rows: 22, wrap: "off", required: true, oninput: renumber, onscroll: align }, content);
  const text = label.control;
  const numbers = h("pre", { "aria-hidden": "true" });
  label.append(h("div", { class: "numbered" }, numbers, text));

  function renumber() {
    put(numbers, text.value.split("\n").map((_, at) => at + 1).join("\n"));
    align();
  }
  function align() {
    numbers.scrollTop = text.scrollTop;
  }
  function point(line) {
    const lines = text.value.split("\n");
    const start = lines.slice(0, line - 1).reduce((sum, each) => sum + each.length + 1, 0);
    text.focus();
    text.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
    text.scrollTop = ((line - 1) / lines.length) * text.scrollHeight - text.clientHeight / 2;
  }
  async function submit(given) {
    try {
      await save(given);
    } catch (error) {
      const [, line, cause] = /\bline (\d+): (.*)/s.exec(error.message) ?? [];
      if (error.code !== "invalid_rule" || !line) throw error;
      point(Number(line));
      throw new Error(`Not saved. Line ${line}: ${cause}`);
    }
  }
  renumber();
  return form([fields, label], "Save", submit);
}

async function publish(rule) {
  await saveRule(rule);
  done("Saved. Agents get it with their next update.");
  go(rulePath(rule));
}

const nameField = (value) => field("Name", "name", { required: true, value });

export function newRule() {
  const fields = h(
    "div",
    { class: "options" },
    select("Family", "family", Object.entries(FAMILIES)),
    field("File name on agents", "id", { required: true, pattern: RULE_ID, title: RULE_ID_HINT }),
    nameField(),
  );
  async function add(rule) {
    const taken = (await api.intel.all("/api/rules", { family: rule.family, q: rule.id })).find(({ id }) => id === rule.id);
    if (taken) throw new Error(`The rule “${taken.name}” has that file name. Choose another, or edit that rule.`);
    await publish(rule);
  }
  return card(null, editor(fields, "", add));
}

async function askToDelete(rule) {
  // Rules can be deleted while fleet is down.
  const agents = await api.fleet?.total("/api/agents").catch(() => null);
  const reach = agents != null ? `It goes from ${count(agents, "agent")} too.` : "It goes from every agent too.";
  ask("Delete the rule?", h("p", {}, code(rule.name), ` cannot be brought back. ${reach}`), "Delete rule", async () => {
    await api.intel.delete(`/api${rulePath(rule)}`);
    done("The rule is deleted.");
    go("/rules");
  });
}

export async function rule({ params }) {
  const found = await api.intel.get(`/api${rulePath(params)}`);
  const mayEdit = session.may("operator");
  return card(
    [found.name, copy(found.content), mayEdit && action("Delete", () => askToDelete(found), "danger")],
    facts([
      ["Family", FAMILIES[found.family]],
      ["File name on agents", code(found.id)],
      ["Changed", time(found.updatedAt)],
    ]),
    mayEdit
      ? editor(nameField(found.name), found.content, (given) => publish({ ...found, ...given }))
      : h("pre", {}, found.content),
  );
}
