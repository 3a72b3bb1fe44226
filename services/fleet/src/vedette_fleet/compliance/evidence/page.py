"""A report as one printable page. Every value passes through `_tag`, which escapes it."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from html import escape

from msgspec.structs import asdict

from vedette_fleet.compliance.evidence.store import StoredReport
from vedette_schema.evidence import EvidenceReport
from vedette_schema.signing import unseal
from vedette_schema.wire import Wire, decode

_STYLE = (
    "body{font:10pt sans-serif;margin:2em}table{border-collapse:collapse}"
    "th,td{border:1px solid #999;padding:.2em .5em;text-align:left;unicode-bidi:isolate}"
    "td{overflow-wrap:anywhere}tr{break-inside:avoid}h2{break-after:avoid}li{font-weight:bold}"
)
_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
POLICY = f"default-src 'none'; style-src 'sha256-{_HASH}'; base-uri 'none'; form-action 'none'"
_NOTICE = (
    "This page is not signed, and is no certification. Check the file that it was made from with "
    "`vedette evidence verify`. A gap runs from an agent's last heartbeat to its next, if fleet "
    "found it stale. Time during which fleet itself was down starts no gap."
)


def _tag(name: str, value: object) -> str:
    text = ", ".join(value) if isinstance(value, list) else "-" if value is None else str(value)
    return f"<{name}>{escape(text)}</{name}>"


def _label(name: str) -> str:
    return _tag("th", name.replace("_", " ").capitalize())


def _figures(title: str, figures: Mapping[str, object]) -> str:
    rows = "".join(f"<tr>{_label(name)}{_tag('td', value)}</tr>" for name, value in figures.items())
    return _tag("h2", title) + (f"<table>{rows}</table>" if rows else _tag("p", "None."))


def _table(title: str, rows: Sequence[Wire]) -> str:
    if not rows:
        return _tag("h2", title) + _tag("p", "None.")
    head = "".join(map(_label, rows[0].__struct_fields__))
    cells = ("".join(_tag("td", value) for value in asdict(row).values()) for row in rows)
    body = "".join(f"<tr>{each}</tr>" for each in cells)
    return f"{_tag('h2', title)}<table><thead><tr>{head}</tr></thead>{body}</table>"


def render(stored: StoredReport) -> bytes:
    report = decode(unseal(stored.file, [stored.public_key]), EvidenceReport)
    title, share = f"Evidence for {report.org_name}", report.two_factor.share
    about = {
        "organisation": report.org_id,
        "from": report.start,
        "to": report.until,
        "made_at": report.created_at,
        "made_by": report.created_by,
        "digest": stored.digest,
        "previous_digest": report.previous,
        "public_key": stored.public_key,
    }
    two_factor = asdict(report.two_factor) | {"share": None if share is None else f"{share:.1%}"}
    parts = [
        '<!doctype html><html lang="en-GB"><head><meta charset="utf-8">',
        # The policy is in the page as well as the header, so that it holds for a saved copy.
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
        f"{_tag('title', title)}<style>{_STYLE}</style></head><body>",
        _tag("h1", title),
        _tag("p", _NOTICE),
        f"<ul>{''.join(_tag('li', each) for each in report.warnings)}</ul>",
        _figures(f"Report {report.number}", about),
        _figures("Coverage", asdict(report.coverage)),
        _figures("Threats by severity", report.threats_by_severity),
        _figures("Blocks by status", report.blocks_by_status),
        _figures("Approvals by status", report.approvals_by_status),
        _figures("Two-factor, when the report was made", two_factor),
        _table("Agents", report.agents),
        _table("Gaps in coverage", report.gaps),
        _table("Policies", report.policies),
        _table("Confirmations", report.confirmations),
        _table("Blocks", report.blocks),
        _table("Approvals", report.approvals),
        "</body></html>",
    ]
    return "\n".join(parts).encode()
