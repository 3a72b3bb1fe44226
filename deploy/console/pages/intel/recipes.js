// Written by `make docs`. Change docs/guides/administrator/consumers.md, not this file.

export const RECIPES = {
  "pfsense": {
    "name": "pfSense",
    "steps": [
      {
        "text": "An address or a command line ends up in logs, so `curl` reads the key from a file. As root, make one that nobody else can read:"
      },
      {
        "code": "install -m 600 /dev/null /etc/vedette.header"
      },
      {
        "text": "Put this line in it with an editor, which keeps the key out of the shell's history:"
      },
      {
        "code": "Authorization: Bearer KEY"
      },
      {
        "text": "pfSense's own URL Table aliases are refreshed daily at best, and they show and log their address with any key in it. Install the package pfBlockerNG instead, and let cron fetch the list for it. In a shell on the firewall, start `sh` and run:"
      },
      {
        "code": "cat > /usr/local/sbin/vedette-pfsense <<'END'\n#!/bin/sh\nset -e\nPATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\ncurl -fsS --compressed --max-time 240 -H @/etc/vedette.header -o /var/db/pfblockerng/vedette.new \\\n    'https://intel.example/api/feeds/ip-blocklist?limit=150000'\nmv /var/db/pfblockerng/vedette.new /var/db/pfblockerng/vedette.txt\nEND\nchmod 755 /usr/local/sbin/vedette-pfsense\necho '*/5 * * * * root /usr/local/sbin/vedette-pfsense' > /etc/cron.d/vedette-pfsense"
      },
      {
        "text": "Run `/usr/local/sbin/vedette-pfsense` once. Under Firewall, pfBlockerNG, IP, add an IPv4 and an IPv6 group, each with a Deny action, an update every hour, and this source:"
      },
      {
        "code": "/var/db/pfblockerng/vedette.txt"
      },
      {
        "text": "Keep all tables together under half of Firewall Maximum Table Entries, which is 400,000 unless you raise it. pfSense's backup holds neither the job nor the key's file."
      }
    ]
  },
  "opnsense": {
    "name": "OPNsense",
    "steps": [
      {
        "text": "Under Firewall, Aliases, add an alias of the type URL Table (IPs), and use it in a block rule. Set its refresh frequency to one hour, and its content to:"
      },
      {
        "code": "https://intel.example/api/feeds/ip-blocklist?comments=false&limit=150000"
      },
      {
        "text": "Set Authorization to Bearer, with this token. OPNsense logs the address at every fetch, so never put the key there. If the form has no such field, upgrade OPNsense."
      },
      {
        "code": "KEY"
      }
    ]
  },
  "paloalto": {
    "name": "Palo Alto",
    "steps": [
      {
        "text": "Under Device, Certificate Management, import the authorities that signed intel's certificate, and put them in a certificate profile. The firewall offers client authentication only with one."
      },
      {
        "text": "Under Objects, External Dynamic Lists, add an IP, a domain and a URL list, each with that profile and a check for updates every five minutes:"
      },
      {
        "code": "https://intel.example/api/feeds/ip-blocklist?comments=false&limit=50000"
      },
      {
        "code": "https://intel.example/api/feeds/domain-blocklist?comments=false&limit=50000"
      },
      {
        "code": "https://intel.example/api/feeds/url-blocklist?comments=false&limit=50000&scheme=false"
      },
      {
        "text": "Turn on client authentication, with the user name `feed` and this password:"
      },
      {
        "code": "KEY"
      },
      {
        "text": "Use each list in a rule or profile, and commit. Leave \"Automatically expand to include subdomains\" off, since it would block protected names below a listed domain. The firewall stops enforcing a list whose authentication fails, so give it a new key before you revoke the old one."
      },
      {
        "text": "A model's capacity, which List Capacities shows, is shared by all its lists of a type. Set `limit` to what is free: the worst entries come first. `scheme=false` gives each URL once, from its host on, and leaves out one with a `*` in its host."
      }
    ]
  },
  "fortigate": {
    "name": "FortiGate",
    "steps": [
      {
        "code": "config system external-resource\n    edit \"vedette\"\n        set type address\n        set resource \"https://intel.example/api/feeds/ip-blocklist?comments=false&limit=131072\"\n        set username \"feed\"\n        set password \"KEY\"\n        set refresh-rate 5\n    next\nend"
      },
      {
        "text": "At an interactive prompt, press Ctrl-V before the `?`. Older releases hold 131,072 entries."
      }
    ]
  },
  "pihole": {
    "name": "Pi-hole",
    "steps": [
      {
        "text": "An address or a command line ends up in logs, so `curl` reads the key from a file. As root, make one that nobody else can read:"
      },
      {
        "code": "install -m 600 /dev/null /etc/vedette.header"
      },
      {
        "text": "Put this line in it with an editor, which keeps the key out of the shell's history:"
      },
      {
        "code": "Authorization: Bearer KEY"
      },
      {
        "text": "Pi-hole shows and logs a list's address, and fetches it only weekly, so let cron fetch the list. This one blocks exact names only: with `adblock`, Pi-hole would ignore the exceptions for protected names. As root:"
      },
      {
        "code": "cat > /usr/local/sbin/vedette-pihole <<'END'\n#!/bin/sh\nset -e\nPATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\nlist=/var/lib/vedette-pihole.txt\n# Pi-hole would take an empty file for a failure, and keep its old copy.\necho '# Vedette' > $list.new\ncurl -fsS --compressed --max-time 240 -H @/etc/vedette.header >> $list.new \\\n    'https://intel.example/api/feeds/domain-blocklist?format=hosts&comments=false'\ncmp -s $list.new $list && exit\ninstall -m 644 $list.new $list\npihole -g > /dev/null\nEND\nchmod 755 /usr/local/sbin/vedette-pihole\necho '*/15 * * * * root /usr/local/sbin/vedette-pihole' > /etc/cron.d/vedette-pihole"
      },
      {
        "text": "Add this as a blocklist under Lists, and then run `/usr/local/sbin/vedette-pihole` once:"
      },
      {
        "code": "file:///var/lib/vedette-pihole.txt"
      }
    ]
  },
  "adguardhome": {
    "name": "AdGuard Home",
    "steps": [
      {
        "text": "An address or a command line ends up in logs, so `curl` reads the key from a file. As root, make one that nobody else can read:"
      },
      {
        "code": "install -m 600 /dev/null /etc/vedette.header"
      },
      {
        "text": "Put this line in it with an editor, which keeps the key out of the shell's history:"
      },
      {
        "code": "Authorization: Bearer KEY"
      },
      {
        "text": "AdGuard Home shows and logs a list's address, so let cron fetch the list. As root:"
      },
      {
        "code": "cat > /usr/local/sbin/vedette-adguard <<'END'\n#!/bin/sh\nset -e\nPATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\ncurl -fsS --compressed --max-time 240 -H @/etc/vedette.header -o /var/lib/vedette-adguard.new \\\n    'https://intel.example/api/feeds/domain-blocklist?format=adblock'\nmv /var/lib/vedette-adguard.new /var/lib/vedette-adguard.txt\nEND\nchmod 755 /usr/local/sbin/vedette-adguard\necho '*/15 * * * * root /usr/local/sbin/vedette-adguard' > /etc/cron.d/vedette-adguard"
      },
      {
        "text": "Run `/usr/local/sbin/vedette-adguard` once. While AdGuard Home is stopped, add this path to `filtering.safe_fs_patterns` in `AdGuardHome.yaml`. Then add it under Filters, DNS blocklists, and set the filters' update interval to one hour."
      },
      {
        "code": "/var/lib/vedette-adguard.txt"
      }
    ]
  },
  "dnsmasq": {
    "name": "dnsmasq",
    "steps": [
      {
        "text": "An address or a command line ends up in logs, so `curl` reads the key from a file. As root, make one that nobody else can read:"
      },
      {
        "code": "install -m 600 /dev/null /etc/vedette.header"
      },
      {
        "text": "Put this line in it with an editor, which keeps the key out of the shell's history:"
      },
      {
        "code": "Authorization: Bearer KEY"
      },
      {
        "text": "dnsmasq reads its configuration only when it starts, so this job restarts it when the list changes. The exceptions for top sites need 2.86 or later. As root:"
      },
      {
        "code": "cat > /usr/local/sbin/vedette-dnsmasq <<'END'\n#!/bin/sh\nset -e\nPATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\nnew=/var/lib/misc/vedette.new\ncurl -fsS --compressed --max-time 240 -H @/etc/vedette.header -o $new \\\n    'https://intel.example/api/feeds/domain-blocklist?format=dnsmasq&comments=false'\ncmp -s $new /etc/dnsmasq.d/vedette.conf && exit\nverdict=$(dnsmasq --test --conf-file=$new 2>&1) || { echo \"$verdict\" >&2; exit 1; }\nmv $new /etc/dnsmasq.d/vedette.conf\nsystemctl restart dnsmasq\nEND\nchmod 755 /usr/local/sbin/vedette-dnsmasq\necho '*/5 * * * * root /usr/local/sbin/vedette-dnsmasq' > /etc/cron.d/vedette-dnsmasq"
      }
    ]
  },
  "unbound": {
    "name": "Unbound",
    "steps": [
      {
        "text": "Unbound sends no credentials, so the key goes in the address: let only root and Unbound read this file. It fetches every five minutes, or at once on `unbound-control auth_zone_transfer domains.vedette.rpz`. The second zone blocks any name that resolves to a listed address."
      },
      {
        "code": "server:\n    module-config: \"respip validator iterator\"\n    tls-cert-bundle: /etc/ssl/certs/ca-certificates.crt\nrpz:\n    name: domains.vedette.rpz\n    url: \"https://intel.example/api/feeds/domain-blocklist?format=rpz&key=KEY\"\nrpz:\n    name: addresses.vedette.rpz\n    url: \"https://intel.example/api/feeds/ip-blocklist?format=rpz&key=KEY\""
      },
      {
        "text": "Keep a zone's name to 40 characters. One over-long name fails a whole zone, so listed names and exceptions of more than 210 characters are left out. The serial rises with every change."
      }
    ]
  },
  "bind": {
    "name": "BIND",
    "steps": [
      {
        "text": "An address or a command line ends up in logs, so `curl` reads the key from a file. As root, make one that nobody else can read:"
      },
      {
        "code": "install -m 600 /dev/null /etc/vedette.header"
      },
      {
        "text": "Put this line in it with an editor, which keeps the key out of the shell's history:"
      },
      {
        "code": "Authorization: Bearer KEY"
      },
      {
        "text": "As root:"
      },
      {
        "code": "cat > /usr/local/sbin/vedette-bind <<'END'\n#!/bin/sh\nset -e\nPATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\ncurl -fsS --compressed --max-time 240 -H @/etc/vedette.header -o /var/lib/bind/vedette.new \\\n    'https://intel.example/api/feeds/domain-blocklist?format=rpz'\nnamed-checkzone vedette.rpz /var/lib/bind/vedette.new > /dev/null\nmv /var/lib/bind/vedette.new /var/lib/bind/vedette.rpz\nrndc -q reload vedette.rpz\nEND\nchmod 755 /usr/local/sbin/vedette-bind\necho '*/5 * * * * root /usr/local/sbin/vedette-bind' > /etc/cron.d/vedette-bind"
      },
      {
        "text": "Run `/usr/local/sbin/vedette-bind` once, to make the file. Its last step fails until you add the zone to `named.conf`, and the policy to its `options`:"
      },
      {
        "code": "options { response-policy { zone \"vedette.rpz\"; }; };\nzone \"vedette.rpz\" { type primary; file \"/var/lib/bind/vedette.rpz\"; allow-query { none; }; };"
      }
    ]
  },
  "nftables": {
    "name": "nftables",
    "steps": [
      {
        "text": "An address or a command line ends up in logs, so `curl` reads the key from a file. As root, make one that nobody else can read:"
      },
      {
        "code": "install -m 600 /dev/null /etc/vedette.header"
      },
      {
        "text": "Put this line in it with an editor, which keeps the key out of the shell's history:"
      },
      {
        "code": "Authorization: Bearer KEY"
      },
      {
        "text": "The file replaces the contents of two sets in the table `inet vedette`, in one transaction. It holds no rules and leaves yours alone. As root:"
      },
      {
        "code": "cat > /usr/local/sbin/vedette-nftables <<'END'\n#!/bin/sh\nset -e\nPATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\ncurl -fsS --compressed --max-time 240 -H @/etc/vedette.header -o /etc/vedette.nft.new \\\n    'https://intel.example/api/feeds/ip-blocklist?format=nftables'\nnft -f /etc/vedette.nft.new\nmv /etc/vedette.nft.new /etc/vedette.nft\nEND\nchmod 755 /usr/local/sbin/vedette-nftables\necho '*/5 * * * * root /usr/local/sbin/vedette-nftables' > /etc/cron.d/vedette-nftables"
      },
      {
        "text": "Run `/usr/local/sbin/vedette-nftables` once. A rule sees only the sets of its own table, so then add this to `/etc/nftables.conf`:"
      },
      {
        "code": "include \"/etc/vedette.nft\"\ntable inet vedette {\n    chain input {\n        type filter hook input priority filter - 1;\n        ip saddr @blocked_ipv4 drop\n        ip6 saddr @blocked_ipv6 drop\n    }\n}"
      }
    ]
  },
  "zeek": {
    "name": "Zeek",
    "steps": [
      {
        "text": "An address or a command line ends up in logs, so `curl` reads the key from a file. As root, make one that nobody else can read:"
      },
      {
        "code": "install -m 600 /dev/null /etc/vedette.header"
      },
      {
        "text": "Put this line in it with an editor, which keeps the key out of the shell's history:"
      },
      {
        "code": "Authorization: Bearer KEY"
      },
      {
        "text": "As root, on the manager of a cluster:"
      },
      {
        "code": "cat > /usr/local/sbin/vedette-zeek <<'END'\n#!/bin/sh\nset -e\nPATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\nmkdir -p /var/lib/vedette-zeek\ncd /var/lib/vedette-zeek\n# Zeek reads a touched file again, so its entries do not expire while intel is away.\ntouch -c ip.intel domain.intel url.intel hash.intel\nfetch() {\n    curl -fsS --compressed --max-time 60 -H @/etc/vedette.header -o new \"$2\"\n    mv new \"$1\"\n}\nfetch ip.intel 'https://intel.example/api/feeds/ip-blocklist?format=zeek'\nfetch domain.intel 'https://intel.example/api/feeds/domain-blocklist?format=zeek'\nfetch url.intel 'https://intel.example/api/feeds/url-blocklist?format=zeek'\nfetch hash.intel 'https://intel.example/api/feeds/hash-blocklist?format=zeek'\nEND\nchmod 755 /usr/local/sbin/vedette-zeek\necho '*/5 * * * * root /usr/local/sbin/vedette-zeek' > /etc/cron.d/vedette-zeek"
      },
      {
        "text": "Run `/usr/local/sbin/vedette-zeek` once. Add this to `local.zeek`, and run `zeekctl deploy`. Zeek keeps an entry that has left its file, so the expiry is what removes it. Matches go to `intel.log`."
      },
      {
        "code": "@load frameworks/intel/seen\n@load frameworks/intel/do_expire\n@load frameworks/files/hash-all-files\nredef Intel::item_expiration = 15min;\nredef Intel::read_files += {\n    \"/var/lib/vedette-zeek/ip.intel\",\n    \"/var/lib/vedette-zeek/domain.intel\",\n    \"/var/lib/vedette-zeek/url.intel\",\n    \"/var/lib/vedette-zeek/hash.intel\"\n};\nevent file_new(f: fa_file) { Files::add_analyzer(f, Files::ANALYZER_SHA256); }\n# Where the Host header has a port, Zeek's own URL has it twice and would match nothing.\nevent http_message_done(c: connection, is_orig: bool, stat: http_message_stat) {\n    if ( is_orig && c?$http && c$http?$host && c$http?$uri && /:[0-9]+$/ in c$http$host )\n        Intel::seen([$indicator=c$http$host + c$http$uri, $indicator_type=Intel::URL,\n                     $conn=c, $where=HTTP::IN_URL]);\n}"
      },
      {
        "text": "Zeek compares URLs without their scheme and without regard to case, so check a match on a link shortener with a lookup."
      }
    ]
  },
  "suricata": {
    "name": "Suricata",
    "steps": [
      {
        "text": "An address or a command line ends up in logs, so `curl` reads the key from a file. As root, make one that nobody else can read:"
      },
      {
        "code": "install -m 600 /dev/null /etc/vedette.header"
      },
      {
        "text": "Put this line in it with an editor, which keeps the key out of the shell's history:"
      },
      {
        "code": "Authorization: Bearer KEY"
      },
      {
        "text": "Addresses and ranges are IP reputation, in the category 59 with the score 127. Domains are a dataset, and hashes a list for `filesha256`. Suricata refuses an empty list of hashes, so that one then holds 64 zeros. As root:"
      },
      {
        "code": "cat > /usr/local/sbin/vedette-suricata <<'END'\n#!/bin/sh\nset -e\nPATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\nmkdir -p /var/lib/suricata/rules\ncd /var/lib/suricata/rules\nfetch() {\n    curl -fsS --compressed --max-time 60 -H @/etc/vedette.header -o vedette.new \"$2\"\n    cmp -s vedette.new \"$1\" || { touch vedette.changed; mv vedette.new \"$1\"; }\n}\nfetch vedette-ip.list 'https://intel.example/api/feeds/ip-blocklist?format=suricata&comments=false'\nfetch vedette-domain.list 'https://intel.example/api/feeds/domain-blocklist?format=suricata'\nfetch vedette-hash.list 'https://intel.example/api/feeds/hash-blocklist?format=suricata&comments=false'\n[ -e vedette.changed ] || exit 0\nsystemctl reload suricata\nrm vedette.changed\nEND\nchmod 755 /usr/local/sbin/vedette-suricata\necho '*/5 * * * * root /usr/local/sbin/vedette-suricata' > /etc/cron.d/vedette-suricata\nmkdir -p /var/lib/suricata/rules\necho '59,Vedette,Listed by Vedette' > /var/lib/suricata/rules/vedette-categories.txt"
      },
      {
        "text": "Run `/usr/local/sbin/vedette-suricata` once. Put these rules in `/var/lib/suricata/rules/vedette.rules`. They need Suricata 7.0.3 or later."
      },
      {
        "code": "alert ip any any -> any any (msg:\"Vedette: listed address\"; iprep:any,Vedette,>,0; sid:1900001;)\nalert dns any any -> any any (msg:\"Vedette: listed domain in DNS\"; dns.query; to_lowercase; dataset:isset,vedette,type string,load vedette-domain.list; sid:1900002;)\nalert tls any any -> any any (msg:\"Vedette: listed domain in TLS\"; tls.sni; to_lowercase; dataset:isset,vedette,type string,load vedette-domain.list; sid:1900003;)\nalert http any any -> any any (msg:\"Vedette: listed domain in HTTP\"; http.host; dataset:isset,vedette,type string,load vedette-domain.list; sid:1900004;)\nalert http any any -> any any (msg:\"Vedette: listed file\"; filesha256:vedette-hash.list; sid:1900005;)"
      },
      {
        "text": "Merge this into `suricata.yaml`, and restart Suricata. If you already have a file of categories, add Vedette's line to that instead. A file is hashed only if it fits within `response-body-limit` and `stream.reassembly.depth`."
      },
      {
        "code": "default-rule-path: /var/lib/suricata/rules\nrule-files:\n  - vedette.rules\nreputation-categories-file: /var/lib/suricata/rules/vedette-categories.txt\nreputation-files:\n  - /var/lib/suricata/rules/vedette-ip.list"
      }
    ]
  },
  "wazuh": {
    "name": "Wazuh",
    "steps": [
      {
        "text": "An address or a command line ends up in logs, so `curl` reads the key from a file. As root, make one that nobody else can read:"
      },
      {
        "code": "install -m 600 /dev/null /etc/vedette.header"
      },
      {
        "text": "Put this line in it with an editor, which keeps the key out of the shell's history:"
      },
      {
        "code": "Authorization: Bearer KEY"
      },
      {
        "text": "Wazuh 4 compiles its CDB lists when the manager starts, so this job restarts it when one changes, at most once an hour. As root, on the manager:"
      },
      {
        "code": "cat > /usr/local/sbin/vedette-wazuh <<'END'\n#!/bin/sh\nset -e\nPATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\ncd /var/ossec/etc/lists\nfetch() {\n    curl -fsS --compressed --max-time 240 -H @/etc/vedette.header -o vedette.new \"$2\"\n    chown --reference=. vedette.new\n    chmod 660 vedette.new\n    cmp -s vedette.new \"$1\" || { touch vedette.changed; mv vedette.new \"$1\"; }\n}\nfetch vedette-ip 'https://intel.example/api/feeds/ip-blocklist?format=wazuh'\nfetch vedette-domain 'https://intel.example/api/feeds/domain-blocklist?format=wazuh'\nfetch vedette-url 'https://intel.example/api/feeds/url-blocklist?format=wazuh'\nfetch vedette-hash 'https://intel.example/api/feeds/hash-blocklist?format=wazuh'\n[ -e vedette.changed ] || exit 0\nsystemctl restart wazuh-manager\nrm vedette.changed\nEND\nchmod 755 /usr/local/sbin/vedette-wazuh\necho '17 * * * * root /usr/local/sbin/vedette-wazuh' > /etc/cron.d/vedette-wazuh"
      },
      {
        "text": "Add the lists to `<ruleset>` in `ossec.conf`:"
      },
      {
        "code": "<list>etc/lists/vedette-ip</list>\n<list>etc/lists/vedette-domain</list>\n<list>etc/lists/vedette-url</list>\n<list>etc/lists/vedette-hash</list>"
      },
      {
        "text": "Add rules such as these to `local_rules.xml`, and then run `/usr/local/sbin/vedette-wazuh` once:"
      },
      {
        "code": "<group name=\"vedette,\">\n  <rule id=\"100900\" level=\"10\">\n    <if_group>web|sshd|firewall</if_group>\n    <list field=\"srcip\" lookup=\"address_match_key\">etc/lists/vedette-ip</list>\n    <description>Vedette lists $(srcip)</description>\n  </rule>\n  <rule id=\"100901\" level=\"12\">\n    <if_sid>550,554</if_sid>\n    <list field=\"sha256\" lookup=\"match_key\">etc/lists/vedette-hash</list>\n    <description>Vedette lists the file $(file)</description>\n  </rule>\n</group>"
      },
      {
        "text": "Only `address_match_key` finds ranges. A range becomes the keys that cover exactly it: a /22 is four prefixes such as `198.51.100.`, and a /25 is 128 addresses. `limit` counts it once. Other keys match letter for letter, so a log must have names and hashes in lower case, and IPv6 in its shortest form."
      }
    ]
  },
  "spreadsheets": {
    "name": "Spreadsheets",
    "steps": [
      {
        "text": "An address or a command line ends up in logs, so `curl` reads the key from a file. As root, make one that nobody else can read:"
      },
      {
        "code": "install -m 600 /dev/null /etc/vedette.header"
      },
      {
        "text": "Put this line in it with an editor, which keeps the key out of the shell's history:"
      },
      {
        "code": "Authorization: Bearer KEY"
      },
      {
        "code": "curl -fsS -H @/etc/vedette.header -o vedette.csv \\\n    'https://intel.example/api/feeds/ip-blocklist?format=csv'"
      },
      {
        "text": "The columns are `value,type,reputation,category,firstSeen,lastSeen`. A `'` goes before any `=`, `+`, `-` or `@` that starts a value or follows a semicolon, so that no cell runs as a formula; a program that needs exact values should read `plain`. Reputations are current, so the ETag changes as they fade, and there is no `Last-Modified`."
      }
    ]
  }
};
