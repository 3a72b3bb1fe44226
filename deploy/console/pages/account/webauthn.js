// The browser's side of passkeys.

import { api } from "../../js/api.js";
import { asGuest } from "./parts.js";

const CAUSES = {
  NotAllowedError: "No passkey was used: it was cancelled, or took too long.",
  InvalidStateError: "This device already has a passkey for your account.",
};

function requireSupport() {
  if (location.hostname === "127.0.0.1") {
    throw new Error(`Passkeys need a host name. Open ${location.origin.replace("127.0.0.1", "localhost")} instead.`);
  }
  if (window.PublicKeyCredential?.parseRequestOptionsFromJSON) return;
  throw new Error(
    isSecureContext
      ? "This browser cannot use passkeys here. Update it, or use another."
      : "Browsers offer passkeys only over HTTPS, or at localhost.",
  );
}

const answerOf = (ceremony) =>
  ceremony.then(
    (credential) => credential.toJSON(),
    (error) => Promise.reject(new Error(CAUSES[error.name] ?? error.message)),
  );

export async function makePasskey() {
  requireSupport();
  const options = await api.account.post("/api/auth/passkeys/options");
  const publicKey = PublicKeyCredential.parseCreationOptionsFromJSON(options);
  return answerOf(navigator.credentials.create({ publicKey }));
}

/** What a route takes as `passkey`. */
export async function usePasskey() {
  requireSupport();
  const options = await asGuest("passkey-login/options");
  const publicKey = PublicKeyCredential.parseRequestOptionsFromJSON(options);
  return answerOf(navigator.credentials.get({ publicKey }));
}
