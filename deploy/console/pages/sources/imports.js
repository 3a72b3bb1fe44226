// What has been imported, and taking it back.

import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { badge, code, count, muted, number, time } from "../../js/format.js";
import { action, ask, done, toast } from "../../js/forms.js";
import { card, empty, facts, figures, pager, table } from "../../js/layout.js";
import { orgName } from "../../js/organisations.js";
import { go, link } from "../../js/router.js";
import { session } from "../../js/session.js";
import { marking } from "../intel/parts.js";

const SLOW_TO_COUNT = 20_000;

/** Without the size and checksum that the Import page adds. */
const title = ({ name }) => name.replace(/ \(\d+ bytes, [0-9a-f]+\)$/, "");
const indicators = ({ id }) => link("/indicators", "Indicators", { import: id });
const marks = (each) => [" ", marking(each), each.progress != null && badge(`${each.progress}% stored`, "warn")];

/** `undone` gets a sentence that says what happened. */
export async function askToUndo(id, undone) {
  const path = `/api/imports/${id}`;
  const found = await api.intel.get(path);
  const warning = h(
    "p",
    {},
    `This takes back the ${count(found.values, "value")} of `,
    code(title(found)),
    `, and takes ${count(found.wouldDelist, "indicator")} off the lists.`,
  );
  const hidden = h("p", {}, "Tags and notes on values that nothing else knows are hidden with them.");
  ask("Undo the import?", [warning, hidden], "Undo import", async () => {
    const { delisted, relisted } = await api.intel.delete(path);
    const back = relisted ? ` ${count(relisted, "indicator")} that it had withdrawn came back.` : "";
    undone(`The import is undone, and ${count(delisted, "indicator")} left the lists.${back}`);
  });
}

function undoButton({ id, values }) {
  function undo() {
    if (values > SLOW_TO_COUNT) toast("Counting what this would delist. That can take minutes.", "warn");
    return askToUndo(id, (text) => {
      done(text);
      go("/imports");
    });
  }
  return action("Undo", undo, "danger");
}

export async function imports({ query }) {
  const { data, pagination } = await api.intel.page("/api/imports", { page: query.page });
  const headings = [
    ["Name", (each) => [link(`/imports/${each.id}`, h("bdi", {}, title(each).split("/").at(-1) || each.name)), marks(each)]],
    ["Source", (each) => each.source],
    ["By", (each) => each.createdBy],
    session.may("operator") && ["Organisation", (each) => orgName(each.org_id)],
    ["Last run", (each) => time(each.updatedAt)],
    ["Values", (each) => number(each.values), "num"],
    ["New", (each) => number(each.new), "num"],
    ["See", indicators],
    ["Actions", undoButton, "num"],
  ];
  const none = empty("Nothing has been imported", "Import a file or some text. It can be undone here.");
  return card(
    ["Latest first", h("a", { class: "button", href: "#/import" }, "New import")],
    table("Imports", headings, data, none),
    pager(pagination),
  );
}

export async function importDetail({ params }) {
  const found = await api.intel.get(`/api/imports/${params.id}`);
  const { wouldDelist, wouldDelistSample: sample } = found;
  const headings = [
    ["Indicator", (value) => code(value)],
    ["More", (value) => link("/lookup", "Details", { value })],
  ];
  return [
    card(
      [h("span", {}, h("bdi", {}, title(found)), marks(found)), indicators(found), undoButton(found)],
      facts([
        ["Source", found.source],
        ["By", found.createdBy],
        session.may("operator") && ["Organisation", orgName(found.org_id)],
        ["First run", time(found.createdAt)],
        ["Last run", time(found.updatedAt)],
      ]),
    ),
    figures([
      ["Values", number(found.values)],
      ["New to Vedette", number(found.new)],
      ["Undoing delists", number(wouldDelist)],
    ]),
    card(
      ["Listed only because of it", sample.length < wouldDelist && muted(`The first ${sample.length}`)],
      table("Would be delisted", headings, sample, empty("None", "Undoing it takes nothing off the lists.")),
    ),
  ];
}
