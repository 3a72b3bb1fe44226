"""Small files, and what intel's readers find in them."""

import json

from vedette_intel.intake.imports.entry import Entry, Notice
from vedette_intel.intake.imports.readers import dispatch

IP, OTHER_IP = "203.0.113.7", "203.0.113.9"


def items(content, given=None, dates=None):
    text = content if isinstance(content, str) else json.dumps(content)
    return list(dispatch.read(lambda: iter(text.split("\n")), given, dates)[1])


def entries(content, given=None, dates=None):
    return [item for item in items(content, given, dates) if isinstance(item, Entry)]


def notices(content, given=None, dates=None):
    return [item.text for item in items(content, given, dates) if isinstance(item, Notice)]


def indicator(address=IP, number=1, **more):
    pattern = f"[ipv4-addr:value = '{address}']"
    return {"type": "indicator", "id": f"indicator--{number}", "pattern": pattern, **more}


def stix(*objects):
    return {"type": "bundle", "objects": objects}


def misp(attribute=None, **event):
    """An event with one attribute."""
    own = {"type": "ip-dst", "value": IP, "to_ids": True} | (attribute or {})
    return {"Event": {"Attribute": [own], **event}}
