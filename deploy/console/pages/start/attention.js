// Whatever is failing or waiting, gathered from whichever services answer, as in `vedette status`.

import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { sentence } from "../../js/errors.js";
import { badge, count, muted, number, time } from "../../js/format.js";
import { figures, notice, table } from "../../js/layout.js";
import { link } from "../../js/router.js";
import { foreign, host } from "../fleet/parts.js";
import { deadline, fetchSoon, may, orElse } from "./parts.js";

// Agents may be thousands, which must not hide a failing channel.
const MOST_NAMED = 5;

const problem = (kind, tone, subject, cause) => ({ kind, tone, subject, cause });

/** A service's own problems, and whether it answers at all. */
async function probe(name) {
  const subject = () => h("a", { href: `${api[name].url}/ready` }, name);
  try {
    const { data } = await fetchSoon(name, "/ready", { token: null });
    const notes = [
      data.unpublished > 0 &&
        data.bus !== "connected" &&
        `Waiting for the bus: ${count(data.unpublished, "event")}.`,
      ...data.followers.flatMap(({ owner, current, parked }) => [
        !current && `It has not caught up with ${owner}.`,
        parked > 0 && `It has set aside ${count(parked, "event")} of ${owner}.`,
      ]),
    ].filter(Boolean);
    const problems = notes.length ? [problem("service behind", "warn", subject(), notes.join(" "))] : [];
    return { name, up: true, problems };
  } catch (error) {
    return { name, up: false, problems: [problem("service down", "bad", subject(), sentence(error))] };
  }
}

const detail = (field) => async (agent) => {
  const answer = await fetchSoon("fleet", `/api/agents/${agent.id}`).catch(orElse(null));
  return answer?.data[field] && foreign(answer.data[field]);
};
const silence = ({ lastHeartbeat }) =>
  lastHeartbeat ? ["Last heartbeat: ", time(lastHeartbeat)] : "It has never sent a heartbeat.";

const AILMENTS = [
  { kind: "not enforcing", has: (agent) => agent.enforcing === false, cause: detail("enforcementError") },
  { kind: "not watching", has: (agent) => agent.watching === false, cause: detail("watchError") },
  { kind: "offline", status: "offline", has: (agent) => agent.status === "offline", cause: silence },
  { kind: "stale", status: "stale", has: (agent) => agent.status === "stale", cause: silence },
];

async function agentProblems(agents) {
  const rows = AILMENTS.flatMap(({ kind, status, has, cause }) => {
    const tone = kind === "stale" ? "warn" : "bad";
    const ailing = agents.filter(has).sort((one, other) => one.hostname.localeCompare(other.hostname));
    const named = ailing.slice(0, MOST_NAMED).map(async (agent) => {
      const subject = host({ agentId: agent.id, hostname: agent.hostname });
      return problem(kind, tone, subject, await cause(agent));
    });
    const rest = ailing.length - named.length;
    return rest ? [...named, problem(kind, tone, link("/agents", count(rest, "more host"), { status }))] : named;
  });
  return Promise.all(rows);
}

async function approvals() {
  const waiting = await api.fleet.total("/api/approvals", { status: "pending" }, deadline());
  const subject = link("/approvals", count(waiting, "approval"), { status: "pending" });
  return waiting ? [problem("waiting", "warn", subject, "No answer within an hour means no.")] : [];
}

async function subscriptions() {
  const all = await api.intel.all("/api/subscriptions", {}, deadline());
  const subject = ({ options, url }) => link("/subscriptions", foreign(options.source ?? url));
  return all
    .filter((each) => each.error && !each.paused)
    .map((each) => problem("subscription failing", "bad", subject(each), foreign(each.error)));
}

async function channels() {
  const failing = (await api.fleet.all("/api/channels", {}, deadline())).filter((each) => each.error);
  return failing.map(({ name, error }) =>
    problem("channel failing", "bad", link("/channels", foreign(name)), foreign(error)),
  );
}

/** `agents`, `online` and `indicators` are counts, and are null where they are not known. */
export async function survey() {
  const services = await Promise.all(Object.keys(api).map(probe));
  const found = { problems: services.flatMap((each) => each.problems), agents: null, online: null, indicators: null };

  async function agents() {
    const { data } = await fetchSoon("fleet", "/api/agents");
    found.agents = data.length;
    found.online = data.filter((agent) => agent.status === "online").length;
    return agentProblems(data);
  }
  async function indicators() {
    found.indicators = await api.intel.total("/api/iocs", { exact: true }, deadline());
    return [];
  }
  async function check(path, service, role, read) {
    if (!may(service, role) || !services.find(({ name }) => name === service).up) return [];
    const subject = link(path, path[1].toUpperCase() + path.slice(2));
    return read().catch((error) => [problem("not checked", "warn", subject, sentence(error))]);
  }

  const more = await Promise.all([
    check("/approvals", "fleet", "viewer", approvals),
    check("/subscriptions", "intel", "operator", subscriptions),
    check("/channels", "fleet", "admin", channels),
    check("/agents", "fleet", "viewer", agents),
    check("/indicators", "intel", "viewer", indicators),
  ]);
  found.problems.push(...more.flat());
  return found;
}

const HEADINGS = [
  ["Problem", ({ kind, tone }) => badge(kind, tone)],
  ["Where", ({ subject }) => subject],
  ["Cause", ({ cause }) => cause],
];

export const attention = ({ problems, agents, online, indicators }) => [
  table("Needs attention", HEADINGS, problems, notice("good", "Nothing needs attention.")),
  figures([
    agents != null && ["Agents online", [link("/agents", number(online)), muted(` of ${number(agents)}`)]],
    indicators != null && ["Indicators", link("/indicators", number(indicators))],
  ]),
];
