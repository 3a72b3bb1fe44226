import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { code, muted } from "../../js/format.js";
import { action, ask, done, field } from "../../js/forms.js";
import { card, empty, pager, table } from "../../js/layout.js";
import { redraw } from "../../js/router.js";
import { askForValue, extent, overrideColumns } from "./parts.js";

export function askToPin(ioc) {
  const effect = ioc.whitelistReason
    ? "It is protected, so the pin lists nothing until that ends."
    : `Every organisation's firewalls and agents may then block ${extent(ioc)}.`;
  const fields = [
    h("p", {}, code(ioc.value), " is held at reputation 0. ", ioc.type !== "cve" && effect),
    field("Reason", "reason", { required: true }),
    field("Expires (optional, UTC)", "expiresAt", { type: "date" }),
  ];
  ask("Keep this listed", fields, "Pin it", async (given) => {
    done("It is pinned.", await api.intel.post("/api/pins", { value: ioc.value, ...given }));
    redraw();
  });
}

function remove(pin) {
  const effect = h("p", {}, code(pin.value), " is scored on its evidence again, and may leave the lists.");
  ask("Remove this pin?", effect, "Remove pin", async () => {
    await api.intel.delete(`/api/pins/${pin.id}`);
    done("The pin is removed.");
    redraw();
  });
}

export async function pins({ query }) {
  const { data, pagination } = await api.intel.page("/api/pins", { page: query.page });
  const none = empty("No pins", "Pin a value that must stay blocked after its evidence has aged.");
  return card(
    ["Always listed", action("New pin", () => askForValue("New pin", askToPin), "primary")],
    muted("A pin holds a value at reputation 0 until it ends. The allowlist beats a pin."),
    table("Pins", overrideColumns(remove), data, none),
    pager(pagination),
  );
}
