// Uploading rules from files, which are named and sorted as by `vedette rules sync`.

import { api } from "../../js/api.js";
import { h, put } from "../../js/dom.js";
import { code, count, muted } from "../../js/format.js";
import { ask, done, field, lasting } from "../../js/forms.js";
import { redraw } from "../../js/router.js";
import { RULE_ID, RULE_ID_HINT, rulePath, saveRule } from "./rule.js";

const TITLE = /^title:[ \t]*(?:"(.+)"|'(.+)'|([^\s>|].*))/m;
const REPLACED_SHOWN = 10;

/** Only Unicode: a wrongly guessed code page would change what a rule's strings match. */
async function decode(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = { 255: "utf-16le", 254: "utf-16be" }[bytes[0]] ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new Error("is not UTF-8 or UTF-16");
  }
}

function familyOf(fileName, content) {
  if (/\.yara?$/i.test(fileName)) return "yara";
  if (/^(logsource|correlation):/m.test(content)) return "sigma";
  if (/^(agent_source:|id:\s*["']?ATR-)/m.test(content)) return "atr";
  throw new Error("is neither Sigma nor ATR by its keys. Add it with New rule.");
}

async function read(file) {
  const id = file.name.replace(/\.[^.]*$/, "");
  if (!new RegExp(`^${RULE_ID}$`).test(id)) throw new Error(`the name must be ${RULE_ID_HINT}`);
  const content = await decode(file);
  const name = TITLE.exec(content)?.slice(1).join("").trim().slice(0, 255) || id;
  return { family: familyOf(file.name, content), id, name, content, file: file.name };
}

async function survey(files) {
  const rules = new Map();
  const faults = [];
  for (const file of files) {
    try {
      const rule = await read(file);
      const first = rules.get(rulePath(rule));
      if (first) throw new Error(`would replace ${first.file}`);
      rules.set(rulePath(rule), rule);
    } catch (error) {
      faults.push(`${file.name}: ${error.message}`);
    }
  }
  return { rules: [...rules.values()], faults };
}

async function upload({ rules, faults }) {
  const failed = [...faults];
  let saved = 0;
  for (const rule of rules) {
    try {
      await saveRule(rule);
      saved++;
    } catch (error) {
      if (![400, 413].includes(error.status)) {
        throw new Error(`Stopped after ${count(saved, "rule")}. ${error.message}`);
      }
      failed.push(`${rule.file}: ${error.message.replace(/^content: /, "")}`);
    }
  }
  if (failed.length) lasting("warn", `Saved ${count(saved, "rule")}, and refused ${count(failed.length, "file")}.`, failed);
  else done(`Saved ${count(saved, "rule")}.`);
  redraw();
}

export async function askToUpload() {
  const stored = new Set((await api.intel.all("/api/rules")).map(rulePath));
  const effect = h("p", { class: "upload-effect", tabindex: 0, role: "status" }, muted("A file replaces the rule of its family that has its name."));
  const accept = ".yar,.yara,.yml,.yaml";
  const chooser = field("Rule files", "files", { type: "file", multiple: true, required: true, accept, onchange });
  async function onchange() {
    const { rules, faults } = await survey(chooser.control.files);
    const replaced = rules.filter((rule) => stored.has(rulePath(rule))).map(({ id }) => id);
    put(
      effect,
      `This adds ${count(rules.length - replaced.length, "rule")}, and replaces ${replaced.length}`,
      replaced.length ? [": ", code(replaced.slice(0, REPLACED_SHOWN).join(", "))] : ".",
      replaced.length > REPLACED_SHOWN && " and more.",
      faults.length > 0 && ` ${count(faults.length, "file")} cannot be read as a rule.`,
    );
  }
  ask("Upload rules", [chooser, effect], "Upload", async () => upload(await survey(chooser.control.files)));
}
