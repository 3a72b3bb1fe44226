// The recipes of docs/consumers.md. `parts` gives [[label, text], ...] from the key and a function
// that makes a list's address.

const BARE = { comments: false };

const header = (key) => [
  "Once, as root",
  `install -m 600 /dev/null /etc/vedette.header
echo 'Authorization: Bearer ${key}' > /etc/vedette.header`,
];

const fetchThen = (url, file, ...steps) => [
  "From cron",
  [`curl -fsS --compressed -H @/etc/vedette.header -o ${file} \\\n    '${url}'`, ...steps]
    .join(" &&\n  "),
];

export const RECIPES = {
  pfsense: {
    name: "pfSense, OPNsense",
    how: "Under Firewall, Aliases, add an alias of the type URL Table (IPs), and use it in a " +
      "block rule. All tables together hold about 200,000 entries unless you raise the maximum.",
    parts: (list, key) => [
      ["Addresses", list("ip", { ...BARE, limit: 150000 }).replace("://", `://feed:${key}@`)],
    ],
  },
  paloalto: {
    name: "Palo Alto",
    how: "Under Objects, External Dynamic Lists, add an IP, a domain and a URL list. Turn on " +
      "client authentication, with any user name and the key as the password.",
    parts: (list, key) => [
      ["Addresses", list("ip", { ...BARE, limit: 50000 })],
      ["Domains", list("domain", { ...BARE, limit: 50000 })],
      ["URLs", list("url", { ...BARE, limit: 50000, scheme: false })],
      ["Password", key],
    ],
  },
  fortigate: {
    name: "FortiGate",
    how: "At an interactive prompt, press Ctrl-V before the question mark.",
    parts: (list, key) => [[
      "Configuration",
      `config system external-resource
    edit "vedette"
        set type address
        set resource "${list("ip", { ...BARE, limit: 131072 })}"
        set username "feed"
        set password "${key}"
        set refresh-rate 5
    next
end`,
    ]],
  },
  pihole: {
    name: "Pi-hole, AdGuard Home",
    how: "Add one as a list in Pi-hole, or under Filters, DNS blocklists in AdGuard Home. " +
      "Pi-hole ignores the exceptions for protected names: where they matter, use the second.",
    parts: (list, key) => [
      ["Domains with their subdomains", list("domain", { format: "adblock", key })],
      ["Exact names only", list("domain", { format: "hosts", key })],
    ],
  },
  dnsmasq: {
    name: "dnsmasq",
    how: "dnsmasq reads its configuration only when it starts. Exceptions for top sites need 2.86.",
    parts: (list, key) => [
      header(key),
      fetchThen(
        list("domain", { format: "dnsmasq", ...BARE }),
        "/var/lib/misc/vedette.new",
        "! cmp -s /var/lib/misc/vedette.new /etc/dnsmasq.d/vedette.conf",
        "dnsmasq --test --conf-file=/var/lib/misc/vedette.new",
        "mv /var/lib/misc/vedette.new /etc/dnsmasq.d/vedette.conf",
        "systemctl restart dnsmasq",
      ),
    ],
  },
  unbound: {
    name: "Unbound",
    how: "It fetches every five minutes. The second zone blocks names that resolve to a listed " +
      "address.",
    parts: (list, key) => [[
      "unbound.conf",
      `server:
    module-config: "respip validator iterator"
    tls-cert-bundle: /etc/ssl/certs/ca-certificates.crt
rpz:
    name: domains.vedette.rpz
    url: "${list("domain", { format: "rpz", key })}"
rpz:
    name: addresses.vedette.rpz
    url: "${list("ip", { format: "rpz", key })}"`,
    ]],
  },
  bind: {
    name: "BIND",
    how: "Run the cron command once before you add the zone.",
    parts: (list, key) => [
      header(key),
      fetchThen(
        list("domain", { format: "rpz" }),
        "/var/lib/bind/vedette.new",
        "named-checkzone -q vedette.rpz /var/lib/bind/vedette.new",
        "mv /var/lib/bind/vedette.new /var/lib/bind/vedette.rpz",
        "rndc reload vedette.rpz",
      ),
      [
        "named.conf",
        `options { response-policy { zone "vedette.rpz"; }; };
zone "vedette.rpz" { type primary; file "/var/lib/bind/vedette.rpz"; allow-query { none; }; };`,
      ],
    ],
  },
  nftables: {
    name: "nftables",
    how: "The file replaces two sets in the table inet vedette, and leaves your rules alone.",
    parts: (list, key) => [
      header(key),
      fetchThen(
        list("ip", { format: "nftables" }),
        "/etc/vedette.nft.new",
        "nft -f /etc/vedette.nft.new",
        "mv /etc/vedette.nft.new /etc/vedette.nft",
      ),
      [
        "/etc/nftables.conf",
        `include "/etc/vedette.nft"
table inet vedette {
    chain input {
        type filter hook input priority filter - 1;
        ip saddr @blocked_ipv4 drop
        ip6 saddr @blocked_ipv6 drop
    }
}`,
      ],
    ],
  },
};
