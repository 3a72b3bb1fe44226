import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { code, count, muted, time } from "../../js/format.js";
import { ask, done } from "../../js/forms.js";
import { card, empty, load, pager, table } from "../../js/layout.js";
import { link } from "../../js/router.js";
import { session } from "../../js/session.js";
import { foreign, hostsOf, indicator, orgColumn, orgLine, pick, rowAction } from "./parts.js";

async function end({ id, value, org_id }, list) {
  const [hosts, onIntel] = await Promise.all([
    hostsOf(org_id),
    api.fleet.get("/api/allowlist", { source: "intel", value, org_id }),
  ]);
  const effect = onIntel.length
    ? [code(value), " stays allowed, because intel's allowlist has it too."]
    : [code(value), ` can be blocked again on ${count(hosts, "host")}, at once if intel lists it.`];
  const fields = [orgLine(org_id), h("p", {}, effect), h("p", {}, "The blocks that the entry lifted stay lifted.")];
  ask("End this entry?", fields, "End", async () => {
    await api.fleet.delete(`/api/allowlist/${id}`);
    done("The entry is ended.");
    list.reload();
  });
}

export function allowed({ query }) {
  const entries = load(async (list) => {
    const { data, pagination } = await api.fleet.page("/api/allowlist", pick(query));
    const button = (entry) => rowAction("End", entry.value, () => end(entry, list), "danger");
    const shown = [
      ["Value", (entry) => indicator(entry.value, entry.org_id)],
      ["Reason", (entry) => foreign(entry.reason)],
      orgColumn(),
      ["By", (entry) => foreign(entry.createdBy)],
      ["Added", (entry) => time(entry.createdAt)],
      ["Expires", (entry) => (entry.expiresAt ? time(entry.expiresAt) : "never")],
      session.may("analyst") && ["Actions", button, "num"],
    ];
    const none = empty("Fleet has no entries of its own.", "To add one, allow an address from its page.");
    const about = muted(
      "Your hosts never block these. The entries of intel's allowlist hold too, and are not shown here.",
    );
    return card(null, about, table("Entries", shown, data, none), pager(pagination));
  });
  return [link("/blocks", "← All blocks"), entries];
}
