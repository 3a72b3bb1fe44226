import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { time } from "../../js/format.js";
import { action, ask, done, field } from "../../js/forms.js";
import { card, empty, load, table } from "../../js/layout.js";
import { redraw } from "../../js/router.js";
import { session } from "../../js/session.js";
import { showBackupCodes } from "./parts.js";
import { makePasskey } from "./webauthn.js";

/** `then` runs only once any backup codes are put away, since a redraw would close them. */
export function addPasskey(then) {
  const name = field("Name", "name", { required: true, placeholder: "Such as Work laptop" });
  ask("New passkey", name, "Add", async (values) => {
    const body = { ...values, passkey: await makePasskey() };
    const { backupCodes } = await api.account.post("/api/auth/passkeys", body);
    done("The passkey is added.");
    if (backupCodes.length) showBackupCodes(backupCodes).then(then);
    else then();
  });
}

function remove({ id, name }) {
  ask(`Remove ${name}?`, h("p", {}, "It will no longer sign you in."), "Remove", async () => {
    done((await api.account.delete(`/api/auth/passkeys/${id}`)).message);
    session.update(null);
  });
}

export function passkeys() {
  const headings = [
    ["Name", (each) => each.name],
    ["Works at", (each) => each.site],
    ["Added", (each) => time(each.createdAt)],
    ["Last used", (each) => time(each.lastUsedAt)],
    ["Action", (each) => action("Remove", () => remove(each), "danger"), "num"],
  ];
  const none = empty("No passkeys yet", "A passkey signs you in alone, or is your second factor.");
  const list = load(async () =>
    table("Passkeys", headings, await api.account.get("/api/auth/passkeys"), none),
  );
  return card(["Passkeys", action("Add a passkey", () => addPasskey(redraw))], list);
}
