"""A large answer that is built once and served often, with gzip and conditional requests."""

import gzip
import hashlib
import re
from email.utils import formatdate, mktime_tz, parsedate_tz
from functools import lru_cache, partial
from typing import Any

import msgspec
from litestar import Response
from litestar.openapi import ResponseSpec

_TAKES_GZIP = re.compile(r"\bgzip\b(?!\s*;\s*q=0(\.0*)?\s*(,|\Z))", re.IGNORECASE)
UNCHANGED = {304: ResponseSpec(None, description="Unchanged.")}
_OVERHEAD_BYTES = 2048
_http_date = lru_cache(maxsize=64)(partial(formatdate, usegmt=True))


class Document(msgspec.Struct):
    body: bytes
    packed: bytes
    media_type: str
    tag: str
    modified: int | None = None  # seconds since 1970

    @classmethod
    def of(
        cls, body: bytes, media_type: str, identity: bytes | memoryview | None = None
    ) -> "Document":
        """Slow for a large body, so call it off the event loop. The ETag follows `identity`."""
        digest = hashlib.sha256(body if identity is None else identity).hexdigest()[:32]
        return cls(body, gzip.compress(body, compresslevel=1, mtime=0), media_type, f'"{digest}"')

    @property
    def size(self) -> int:
        return len(self.body) + len(self.packed) + _OVERHEAD_BYTES

    def response(self, asked: dict[str, str]) -> Response[Any]:
        if self._is_held(asked):
            return _unchanged(self.tag, self.modified)
        headers = _headers(self.tag, self.modified)
        if _TAKES_GZIP.search(asked.get("accept-encoding", "")):
            headers["content-encoding"] = "gzip"
            return Response(self.packed, media_type=self.media_type, headers=headers)
        return Response(self.body, media_type=self.media_type, headers=headers)

    def _is_held(self, asked: dict[str, str]) -> bool:
        if tags := asked.get("if-none-match"):
            return self.tag in tags or tags == "*"
        since = parsedate_tz(asked.get("if-modified-since", ""))
        try:
            # Only our own date counts. A client's clock may be ahead, and would hide a removal.
            return since is not None and mktime_tz(since) == self.modified
        except (ValueError, OverflowError):
            return False


def _headers(tag: str, modified: int | None) -> dict[str, str]:
    headers = {"etag": f"W/{tag}", "cache-control": "private, no-cache", "vary": "Accept-Encoding"}
    return headers if modified is None else headers | {"last-modified": _http_date(modified)}


@lru_cache(maxsize=64)
def _unchanged(tag: str, modified: int | None) -> Response[bytes]:
    """Most polls get this answer, so it is made once."""
    return Response(b"", status_code=304, headers=_headers(tag, modified))
