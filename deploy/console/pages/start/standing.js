// What fleet's standing of an address comes to. All that it names overlaps the address, so prefix
// lengths alone tell which of two values holds the other.

import { count, number } from "../../js/format.js";

const SUBSCRIBER_PREFIX = 64;

const prefix = (value) => Number(value.split("/")[1] ?? 128);
export const covers = (outer, inner) => prefix(outer) <= prefix(inner);
export const inForce = ({ blocks }) => blocks.filter(({ status }) => status === "active");

/** Such as "is blocked by fleet and by intel's list", in the words of `vedette why`. */
export function verdictOn(standing) {
  const { value, listed, listings } = standing;
  const active = inForce(standing);
  const own = active.filter(({ scope }) => scope === "host");
  const hosts = [...new Set(own.map(({ hostname }) => hostname))].sort();
  const causes = [
    active.length > own.length && "by fleet",
    own.length > 0 &&
      `by a host rule on ${hosts.length <= 3 ? hosts.join(", ") : `${number(hosts.length)} hosts`}`,
    listed && "by intel's list",
  ].filter(Boolean);
  if (!causes.length) return `is not blocked${listings.length ? ", though intel lists it" : ""}`;
  const around = [...active.map((block) => block.value), ...(listed ? listings : [])];
  const part = around.some((each) => covers(each, value)) ? "" : "partly ";
  return `is ${part}blocked ${causes.join(" and ")}`;
}

/** Fleet's rule: a person's wider range stays, as do the attackers in a range that many share. */
function endsByUnblocking(block, value) {
  if (block.value === value) return true;
  return covers(block.value, value) ? block.agentId !== null : prefix(value) >= SUBSCRIBER_PREFIX;
}

/** Sentences on what unblocking ends and leaves, in an organisation that has so many `agents`. */
export function unblockingEffect(standing, agents) {
  const active = inForce(standing);
  const ending = active.filter((block) => endsByUnblocking(block, standing.value));
  const everywhere = ending.some(({ scope }) => scope === "fleet");
  const hosts = everywhere ? agents : new Set(ending.map(({ agentId }) => agentId)).size;
  const staying = active.length - ending.length;
  return [
    ending.length ? `This ends ${count(ending.length, "block")}, on ${count(hosts, "host")}.` : "No block ends.",
    staying > 0 && `It leaves ${count(staying, "block")} of a wider range or of addresses inside it.`,
  ].filter(Boolean);
}
