import { api } from "../../js/api.js";
import { h, put } from "../../js/dom.js";
import { badge } from "../../js/format.js";
import { action, ask, copy, done, form } from "../../js/forms.js";
import { card, row } from "../../js/layout.js";
import { redraw } from "../../js/router.js";
import { codeField, passwordField, showOnce } from "./parts.js";

const KEEP = "Keep these backup codes somewhere safe. Each signs you in once, and none is shown again.";

export function twoFactor(user) {
  const box = h("div", { class: "stack" });
  const setUp = async () => put(box, enrolment(await api.account.post("/api/auth/totp/setup")));
  const off = [
    h("p", {}, "With two-factor on, a stolen password is not enough to sign in."),
    row(action("Set up two-factor", setUp, "primary")),
  ];
  const on = [
    h("p", {}, "Signing in asks for a code from your authenticator app."),
    row(action("New backup codes", renewCodes), action("Turn off", turnOff, "danger")),
  ];
  return card(["Two-factor", badge(user.totpEnabled ? "on" : "off")], put(box, user.totpEnabled ? on : off));
}

function enrolment({ qrSvg, secret, backupCodes }) {
  async function verify({ code }) {
    await api.account.post("/api/auth/totp/verify", { totpCode: code });
    done("Two-factor is on.");
    redraw();
  }
  const src = `data:image/svg+xml,${encodeURIComponent(qrSvg)}`;
  return [
    h("p", {}, "Scan this with an authenticator app, or type the secret into it."),
    h("img", { class: "qr", src, alt: "QR code of the secret" }),
    h("code", { id: "totp-secret" }, secret),
    h("p", {}, KEEP),
    h("pre", {}, backupCodes.join("\n")),
    form(codeField(), "Turn on", verify, copy(backupCodes.join("\n"), "Copy backup codes")),
  ];
}

function renewCodes() {
  ask("Replace your backup codes", passwordField("Password", "password"), "Replace", async (body) => {
    const { backupCodes } = await api.account.post("/api/auth/totp/backup-codes", body);
    showOnce("Backup codes", KEEP, backupCodes.join("\n"));
  });
}

function turnOff() {
  ask("Turn two-factor off", passwordField("Password", "password"), "Turn off", async (body) => {
    await api.account.post("/api/auth/totp/disable", body);
    done("Two-factor is off.");
    redraw();
  });
}
