"""Which services there are, and whose events each one follows."""

SERVICES = ("intel", "fleet", "account")

FOLLOWS = {
    "intel": ("account", "fleet"),
    "fleet": ("account", "intel"),
    "account": (),
}

LOOPBACK = "127.0.0.1"
