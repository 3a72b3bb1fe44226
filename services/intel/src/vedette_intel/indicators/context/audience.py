"""Who may read which context."""

from typing import Any, NamedTuple

from vedette_intel.indicators.marked.visibility import ceiling_of
from vedette_runtime.web.call import Call
from vedette_schema.markings import RED

# Conditions on rows of `claims` and `annotations`, which take `Audience.params`.
IS_MEMBER = "(%(is_member)s AND org_id = %(reader_org)s)"
SEES_CLAIM = f"""NOT (retracted OR superseded)
    AND (tlp = 0 OR (org_id = %(reader_org)s AND tlp <= %(reader_ceiling)s))
    AND ({IS_MEMBER} OR (%(is_trusted)s AND trust <> 'community'))"""
SEES_ANNOTATION = f"{IS_MEMBER} AND tlp <= %(reader_ceiling)s"


class Audience(NamedTuple):
    """Context is free text, so like `metadata` it passes only between trusted organisations.

    Comments, tags and notes of one's own are for members: viewers and above. Lesser keys are often
    handed to third parties.
    """

    reader_org: str
    reader_ceiling: int
    is_trusted: bool
    is_member: bool

    @classmethod
    def of(cls, call: Call, most: int = RED) -> "Audience":
        """The caller, who is shown no marking stricter than `most`."""
        if (who := call.who) is None:
            return cls("", 0, call.trusted, False)
        return cls(who.org.id, min(ceiling_of(call), most), call.trusted, who.may("viewer"))

    @property
    def params(self) -> dict[str, Any]:
        return self._asdict()
