import { api } from "../../js/api.js";
import { h, put } from "../../js/dom.js";
import { badge } from "../../js/format.js";
import { action, ask, copy, done, form, lasting } from "../../js/forms.js";
import { card, row } from "../../js/layout.js";
import { redraw } from "../../js/router.js";
import { session } from "../../js/session.js";
import { signOut } from "../../js/signout.js";
import { codeField, KEEP_CODES, proofField, showBackupCodes } from "./parts.js";
import { addPasskey } from "./passkeys.js";

export function twoFactor(user) {
  const on = user.totpEnabled || user.passkeys > 0;
  const ways = [user.totpEnabled && "a code from your authenticator app", user.passkeys && "a passkey"];
  const state = on
    ? `Signing in asks for ${ways.filter(Boolean).join(" or ")}.`
    : "With two-factor on, a stolen password is not enough to sign in.";
  const box = h("div", { class: "stack" });
  const setUp = () => setUpApp(box, redraw);
  const buttons = row(
    !on && action("Set up two-factor", setUp, "primary"),
    on && !user.totpEnabled && action("Set up an app", setUp),
    on && action("New backup codes", () => renewCodes(user)),
    user.totpEnabled && action(user.passkeys ? "Remove the app" : "Turn off", () => turnOff(user), "danger"),
  );
  return card(["Two-factor", badge(on ? "on" : "off")], put(box, h("p", {}, state), buttons));
}

/** Stands in for every page while the organisation requires a factor that the user lacks. */
export const requiredTwoFactor = {
  title: "Set up two-factor",
  open: true,
  render() {
    const carryOn = () => session.update(null);
    const box = h("div", { class: "stack" });
    put(
      box,
      h("p", {}, `${session.user.orgName} requires a second factor. Set one up to go on.`),
      row(
        action("Set up an app", () => setUpApp(box, carryOn), "primary"),
        action("Add a passkey", () => addPasskey(carryOn)),
      ),
    );
    return [card(null, box), row(action("Sign out", signOut))];
  },
};

async function setUpApp(box, then) {
  const { qrSvg, secret, backupCodes } = await api.account.post("/api/auth/totp/setup");
  async function verify({ code }) {
    await api.account.post("/api/auth/totp/verify", { totpCode: code });
    done("Two-factor is on.");
    then();
  }
  const src = `data:image/svg+xml,${encodeURIComponent(qrSvg)}`;
  put(
    box,
    h("p", {}, "Scan this with an authenticator app, or type the secret into it."),
    h("img", { class: "qr", src, alt: "QR code of the secret" }),
    h("code", { id: "totp-secret" }, secret),
    h("p", {}, KEEP_CODES),
    h("pre", {}, backupCodes.join("\n")),
    form(codeField(), "Turn on", verify, copy(backupCodes.join("\n"), "Copy backup codes"), action("Cancel", redraw)),
  );
}

function renewCodes(user) {
  ask("Replace your backup codes", proofField(user), "Replace", async (body) => {
    showBackupCodes((await api.account.post("/api/auth/totp/backup-codes", body)).backupCodes);
  });
}

function turnOff(user) {
  ask("Remove your authenticator app", proofField(user), "Turn off", async (body) => {
    const { message } = await api.account.post("/api/auth/totp/disable", body);
    session.update(null);
    lasting("good", message);
  });
}
