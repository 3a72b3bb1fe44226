// The search box's results. The services read the text; nothing is split or recognised here.

import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { sentence } from "../../js/errors.js";
import { badge, code, muted, number, time } from "../../js/format.js";
import { action } from "../../js/forms.js";
import { card, empty, notice, pager, table } from "../../js/layout.js";
import { address, link, redraw } from "../../js/router.js";
import { session } from "../../js/session.js";
import { foreign, host } from "../fleet/parts.js";
import { marking, verdict } from "../intel/parts.js";
import { fetchSoon, may, orElse } from "./parts.js";

const SHOWN = 10;
const IMPORTS_SEARCHED = 1000;
const LONGEST_NAME = 255;

const pathOf = ({ type }) => (type === "ip" ? "/address" : "/lookup");

const INDICATORS = [
  ["Indicator", (ioc) => code(ioc.value)],
  ["Type", (ioc) => ioc.type],
  ["Verdict", (ioc) => [verdict(ioc), " ", marking(ioc)]],
  ["Source", (ioc) => ioc.source && foreign(ioc.source)],
  ["Last seen", (ioc) => time(ioc.lastSeen)],
  ["More", (ioc) => link(pathOf(ioc), "Details", { value: ioc.value }), "num"],
];
const HOSTS = [
  ["Host", ({ id, hostname }) => host({ agentId: id, hostname })],
  ["Status", (agent) => badge(agent.status)],
  ["Address", (agent) => code(agent.ip)],
  ["Last heartbeat", (agent) => time(agent.lastHeartbeat)],
];
const CAMPAIGNS = [
  ["Name", ({ id, name }) => link(`/campaigns/${id}`, foreign(name))],
  ["Status", (campaign) => badge(campaign.status)],
  ["Indicators", (campaign) => number(campaign.iocCount), "num"],
  ["Last active", (campaign) => time(campaign.lastActivity)],
];
const IMPORTS = [
  ["Name", (each) => [link(`/imports/${each.id}`, foreign(each.name)), " ", marking(each)]],
  ["Source", (each) => foreign(each.source)],
  ["Last run", (each) => time(each.updatedAt)],
  ["Values", (each) => link("/indicators", number(each.values), { import: each.id }), "num"],
];

/** The lists that are searched for the text as it stands. `paged` names a page in the address. */
const LISTS = [
  { title: "Hosts", service: "fleet", path: "/api/agents", headings: HOSTS, full: "/agents", paged: "hosts" },
  { title: "Campaigns", service: "intel", path: "/api/campaigns", headings: CAMPAIGNS, full: "/campaigns", paged: "campaigns" },
  { title: "Indicators", service: "intel", path: "/api/iocs", headings: INDICATORS, full: "/indicators", paged: null },
];

const extract = async (text) =>
  (await fetchSoon("intel", "/api/iocs/extract", { method: "POST", body: { text } })).data;

/** Fleet reads addresses too, so they are found while intel is away. */
const readByFleet = async (value) =>
  [{ type: "ip", value: (await fetchSoon("fleet", "/api/why", { query: { value } })).data.value }];

/** A group's card, or nothing if it has no match. Its failure does not hide the other groups. */
const group = (title, answer, draw) =>
  answer.then(draw, (error) =>
    notice("bad", `${title} were not searched. `, sentence(error), " ", action("Try again", redraw)),
  );

function listed({ title, headings, full, paged }, q, { data, pagination }) {
  if (!pagination.total) return null;
  const many = `${pagination.atLeast ? "at least " : ""}${number(pagination.total)}`;
  const all = link(full, `${paged ? "All" : "All matching"} ${title.toLowerCase()}`, paged ? {} : { q });
  return card([`${title}: ${many}`, all], table(title, headings, data), paged && pager(pagination, paged));
}

/** Intel does not search imports, so one page of the latest is searched here. */
function imported(q, { data, pagination }) {
  const matches = (text) => text?.toLowerCase().includes(q.toLowerCase());
  const found = data.filter(({ name, source }) => matches(name) || matches(source));
  if (!found.length) return null;
  const among = pagination.total > data.length ? ` of the latest ${number(data.length)}` : "";
  const title = [`Imports: ${number(found.length)}${among}`, link("/imports", "All imports")];
  return card(title, table("Imports", IMPORTS, found.slice(0, SHOWN)));
}

const mentioned = (found) =>
  found.length > 0 &&
  card(`Indicators in the text: ${number(found.length)}`, table("In the text", INDICATORS, found));

export async function search({ query, signal }) {
  const q = query.q?.trim();
  if (!q) {
    const advice = "Type an address, another indicator, a hostname or a campaign, or paste a paragraph.";
    return empty("Nothing to search for yet", advice);
  }
  const isWord = !/\s/.test(q);
  const mayBeName = q.length <= LONGEST_NAME && !/\p{Cc}/u.test(q);
  const fetchList = ({ service, path, paged }) =>
    fetchSoon(service, path, { query: { q, limit: SHOWN, page: paged && query[paged] } });

  const reading = api.intel && extract(q);
  let values = await reading?.catch(orElse(null));
  if (!values && isWord && api.fleet) values = await readByFleet(q).catch(orElse(null));
  const only = isWord && values?.length === 1 && values[0];
  const open = () => {
    // Replaced, or going back would land here and leave again.
    if (!signal.aborted) location.replace(address(pathOf(only), { value: only.value }));
    return h("p", { class: "loading" }, "Loading…");
  };
  if (only?.type === "ip") return open();

  const lists = LISTS.filter(({ service }) => mayBeName && api[service]);
  const asked = new Map();
  const answer = (list) => asked.get(list) ?? asked.set(list, fetchList(list)).get(list);
  if (only) {
    // A host's name can be a domain too, and then both are shown.
    const hosts = lists.find(({ service }) => service === "fleet");
    if (!hosts || !(await answer(hosts).catch(orElse(null)))?.pagination.total) return open();
  }

  const seesImports = mayBeName && may("intel", "analyst") && session.trusted;
  const imports = seesImports && fetchSoon("intel", "/api/imports", { query: { limit: IMPORTS_SEARCHED } });
  const groups = await Promise.all([
    reading && group("Indicators in the text", reading, mentioned),
    ...lists.map((list) => group(list.title, answer(list), (found) => listed(list, q, found))),
    imports && group("Imports", imports, (latest) => imported(q, latest)),
  ]);
  const none = empty("Nothing matches", "Try a shorter part of the value or the name.");
  return [
    h("p", { class: "searched" }, muted("Results for "), foreign(q)),
    groups.some(Boolean) ? groups : card(null, none),
  ];
}
