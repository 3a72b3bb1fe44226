"""TOTP codes and backup codes. No I/O."""

import base64
import hmac
import io
import secrets
from urllib.parse import quote

import pyotp
import segno

from vedette_runtime.access.tokens import digest
from vedette_schema.wire import Timestamp

STEP_SECONDS = 30
BACKUP_CODES = 10
BACKUP_LENGTH = 24  # 120 bits cannot be guessed, so a fast hash is enough


def squeeze(code: str) -> str:
    """Drop the spaces, hyphens and capitals that people type in a code."""
    return "".join(code.replace("-", " ").split()).lower()


def matching_step(secret: str, code: str, now: Timestamp, spent: int) -> int | None:
    """The 30-second step that a code belongs to, or None if the code is wrong.

    One step either side of now is accepted, for clock drift. Steps up to `spent` are not, so that a
    code works only once.
    """
    present, totp, typed = int(now.timestamp() // STEP_SECONDS), pyotp.TOTP(secret), squeeze(code)
    for step in range(max(present - 1, spent + 1), present + 2):
        if hmac.compare_digest(totp.generate_otp(step).encode(), typed.encode()):
            return step
    return None


def otpauth_url(secret: str, issuer: str, email: str) -> str:
    issuer, account = quote(issuer, safe=""), quote(email, safe="@")
    return f"otpauth://totp/{issuer}:{account}?secret={secret}&issuer={issuer}"


def new_backup_code() -> str:
    text = base64.b32encode(secrets.token_bytes(BACKUP_LENGTH * 5 // 8)).decode().lower()
    return "-".join(text[start : start + 6] for start in range(0, BACKUP_LENGTH, 6))


def backup_digest(code: str) -> str:
    return digest(squeeze(code))


def qr_svg(url: str) -> str:
    """A whole SVG document, so that it also works as an image's source."""
    svg = io.BytesIO()
    segno.make(url).save(svg, kind="svg", scale=4, light="white", xmldecl=False)
    return svg.getvalue().decode()
