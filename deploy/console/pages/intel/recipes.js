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
