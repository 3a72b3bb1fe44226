// The services word their errors for programs. These are the same errors for people.

/** "expiresAt" and "rules[0].min_count" as "Expires at" and "Rules 1, min count". */
function spelledOut(path) {
  const text = path
    .replace(/\[(\d+)\]/g, (_, index) => ` ${Number(index) + 1}`)
    .replace(/[a-z](?=[A-Z])/g, "$& ")
    .replaceAll("_", " ")
    .replaceAll(".", ", ")
    .toLowerCase()
    .replace(/\borg( id)?\b/, "organisation");
  return text[0].toUpperCase() + text.slice(1);
}

const FIELD_AND_CAUSE = /^([a-z]\w*(?:\.\w+|\[\d+\])*): (.+)$/s;
const VERB = /^(is|are|must|may|cannot|can|has|needs|does|should|takes)\b/;

/** What the console offers in place of a call that a service advises. */
const ADVICE = [
  [/\bwith POST \/api\/channels/, "on the Channels page"],
  [/call DELETE \/api\/auth\/me/, "delete your account on the Profile page"],
];

export const whomToAsk = (role) =>
  role === "operator" ? "Ask the operator of this Vedette." : "Ask an admin of your organisation.";

const ROLE_REFUSAL = /^This needs the role (\w+); the credential has (\w+)\.$/;
const lackOfRole = (_, needed, held) => `This needs the ${needed} role, and you have the ${held} role. ${whomToAsk(needed)}`;

export const forPeople = (text) =>
  ADVICE.reduce((said, [call, instead]) => said.replace(call, String(instead)), text.replace(ROLE_REFUSAL, lackOfRole));

/** The control of `form` that a message such as "expiresAt: must lie in the future" is about. */
export function controlAtFault(message, form) {
  const path = FIELD_AND_CAUSE.exec(message)?.[1];
  if (!path || !form) return undefined;
  const parts = path.replace(/\[\d+\]/g, "").split(".");
  const named = (name) => [...form.elements].find((control) => control.name === name);
  return named(path) ?? named(parts.at(-1)) ?? named(parts[0]);
}

/** An error as a sentence, which calls a field by its label in `form`. */
export function sentence({ message, status }, form) {
  const [, path, cause] = (status && FIELD_AND_CAUSE.exec(message)) || [];
  if (!path) return forPeople(message);
  const label = controlAtFault(message, form)?.labels?.[0];
  const name = (label?.querySelector("span") ?? label)?.textContent ?? spelledOut(path);
  const said = VERB.test(cause) ? `“${name}” ${cause}` : `${name}: ${cause}`;
  return forPeople(/[.?!]$/.test(said) ? said : `${said}.`);
}
