// `vedette unblock`, `allow` and `block`. Each counts afresh what it will touch before it asks.

import { ApiError, api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { sentence } from "../../js/errors.js";
import { code, count } from "../../js/format.js";
import { ask, done, field, lasting, select } from "../../js/forms.js";
import { notice } from "../../js/layout.js";
import { redraw } from "../../js/router.js";
import { session } from "../../js/session.js";
import { foreign, orgLine } from "../fleet/parts.js";
import { deadline, fetchSoon, orElse } from "./parts.js";
import { covers, inForce, unblockingEffect } from "./standing.js";

const QUESTIONS = {
  confirmation_required: { title: "Do you mean all of this?", verb: "Yes, all of it", consent: "confirm" },
  would_disclose: { title: "Disclose a marked value?", verb: "Allow and disclose", consent: "disclose" },
  unchecked: { title: "Allow it without intel's check?", verb: "Allow and disclose", consent: "disclose" },
};
const HOURS = [["", "For ever"], ["1", "1 hour"], ["24", "24 hours"], ["168", "7 days"], ["720", "30 days"]];

const UNCHECKED =
  "Intel cannot say now whether this value is known only through TLP-marked evidence. " +
  "Allowing it shows the value, and your reason, outside your organisation.";

const ownOrg = () => (session.user ?? session.key)?.org_id;
const isForAnother = ({ org_id }) => Boolean(org_id) && org_id !== ownOrg();
const isOutage = ({ status }) => status === 0 || status === 429 || status >= 500;
const whose = ({ org_id }) => orgLine(org_id ?? ownOrg());
const line = (...text) => h("p", {}, text);
const reason = () => field("Reason", "reason", { required: true });

/** Fleet's standing of the value, and how many agents the organisation has. */
async function reach({ value, org_id }) {
  const { data: standing } = await fetchSoon("fleet", "/api/why", { query: { value, org_id } });
  return { standing, agents: await api.fleet.total("/api/agents", { org_id: standing.org_id }, deadline()) };
}

/** Runs `act`. If a service wants consent, asks for it and runs `act` again with it. */
async function withConsent(target, act, given = {}) {
  try {
    await act(given);
  } catch (error) {
    if (!(error.code in QUESTIONS)) throw error;
    const { title, verb, consent } = QUESTIONS[error.code];
    // Without the field's name and the advice, which are for programs.
    const effect = error.message.replace(/^value: | If you mean .*/g, "");
    ask(title, [whose(target), line(effect)], verb, () => withConsent(target, act, { ...given, [consent]: true }));
  }
}

export async function askToUnblock(target) {
  const { standing, agents } = await reach(target);
  const active = inForce(standing);
  const effect = [
    whose(target),
    unblockingEffect(standing, agents).map((text) => line(text)),
    line("What the organisation's agents told intel of it is withdrawn, and its earlier events no longer count."),
    line(
      standing.listed && "If others list it on intel too, it stays blocked. ",
      "New attacks can block it again. To let it through whatever is reported, allow it.",
    ),
  ];
  ask(`Unblock ${standing.value}?`, effect, "Unblock", async () => {
    const after = await api.fleet.post("/api/unblock", target);
    const left = new Set(inForce(after).map(({ id }) => id));
    const ended = `Ended ${count(active.filter(({ id }) => !left.has(id)).length, "block")}.`;
    if (after.blocked) lasting("warn", `${ended} ${after.value} is still blocked.`, after.warnings);
    else done(ended, after);
    redraw();
  });
}

export async function askToBlock(target) {
  const { standing, agents } = await reach(target);
  const fields = [
    whose(target),
    line("This drops all traffic from ", code(standing.value), ` on ${count(agents, "host")}.`),
    standing.exemptions.map((each) => notice("warn", code(each.value), " is spared: ", foreign(each.reason))),
    reason(),
    field("Duration, such as 30m, 7d or permanent", "duration", { required: true, value: "1h" }),
  ];
  ask(`Block ${standing.value}?`, fields, "Block", (values) =>
    withConsent(target, async (consents) => {
      const made = await api.fleet.post("/api/blocks", { ...target, ...values, ...consents });
      if (made.status === "withheld") lasting("warn", `${made.value} was not blocked.`, [made.outcome]);
      else done(`Blocked. It is on its way to ${count(made.receipt?.total ?? 0, "agent")}.`, made);
      redraw();
    }),
  );
}

/**
 * The services that take the entry. Intel's allowlist is for trusted organisations, and everyone
 * shares it, so an entry for another organisation stays off it.
 */
export const allowlists = (target) =>
  ["intel", "fleet"].filter((name) => api[name] && (name === "fleet" || (session.trusted && !isForAnother(target))));

async function allowanceEffect(target) {
  const onIntel = allowlists(target).includes("intel");
  const [known, fleet] = await Promise.all([
    onIntel && api.intel.total("/api/iocs", { within: target.value, exact: true }, deadline()).catch(orElse(null)),
    api.fleet && reach(target).catch(orElse(null)),
  ]);
  const notOnIntel = isForAnother(target)
    ? "the entry is for this organisation alone. Its members see the value and your reason, whatever the value's marking."
    : "only a trusted organisation may change them.";
  const silent = (name) => notice("warn", `${name} does not answer, so its part may fail.`);
  function onFleet({ standing, agents }) {
    const ending = inForce(standing).filter((block) => covers(standing.value, block.value));
    return line(`Fleet ends ${count(ending.length, "block")} of it, and lets it through on ${count(agents, "host")}.`);
  }
  return [
    onIntel &&
      (known === null ? silent("Intel") : line(`Intel allowlists it, which covers ${count(known, "known indicator")}.`)),
    api.intel && !onIntel && line(`Intel's lists stay as they are: ${notOnIntel}`),
    api.fleet && (fleet ? onFleet(fleet) : silent("Fleet")),
  ];
}

export async function askToAllow(target) {
  const { value, org_id } = target;
  const fields = [whose(target), await allowanceEffect(target), reason(), select("How long", "hours", HOURS, "")];
  // Kept across a question, so that no service gets the entry twice.
  const made = {};

  async function allow(entry, { confirm, disclose }) {
    const bodies = { intel: { ...entry, confirm, disclose }, fleet: { ...entry, confirm, org_id } };
    const failures = [];
    // Intel comes first: until it has agreed, an entry on fleet could disclose a marked value.
    for (const name of allowlists(target).filter((each) => !made[each])) {
      try {
        made[name] = await api[name].post("/api/allowlist", bodies[name]);
      } catch (error) {
        if (error.code in QUESTIONS) throw error;
        if (name === "intel" && api.fleet && !disclose && isOutage(error)) {
          throw new ApiError(UNCHECKED, error.status, "unchecked");
        }
        failures.push({ name, error });
      }
    }
    const took = Object.keys(made).join(" and ");
    if (!took) throw failures[0].error;
    const warnings = [
      ...failures.map(({ name, error }) => `It is not allowed on ${name}. ${sentence(error)}`),
      ...(made.intel?.warnings ?? []),
    ];
    done(`Allowed on ${took}.`, { warnings });
    redraw();
  }

  ask(`Allow ${value}?`, fields, "Allow", ({ reason, hours }) => {
    const expiresAt = hours && new Date(Date.now() + hours * 3_600_000).toISOString();
    return withConsent(target, (consents) => allow({ value, reason, expiresAt }, consents));
  });
}
