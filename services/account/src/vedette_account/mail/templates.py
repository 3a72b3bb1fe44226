"""What the mails say. They are plain text, and keep user input out of the headers."""

from collections.abc import Mapping

from vedette_account.mail.store import Notice
from vedette_domain.mail import MailText
from vedette_schema.account import Invitation
from vedette_schema.wire import Timestamp

_NOTICES: Mapping[Notice, str] = {
    "password changed": "Your Vedette password was changed",
    "two-factor on": "Two-factor was turned on for your Vedette account",
    "two-factor off": "Two-factor was turned off for your Vedette account",
    "backup code used": "A backup code was used to sign in to your Vedette account",
    "new backup codes": "Your Vedette backup codes were replaced",
}


def _how(portal: str | None, page: str, token: str) -> str:
    """The token travels in the link's fragment, which browsers do not send to servers."""
    if portal is None:
        return f"Enter this token:\n\n{token}"
    return f"Open {portal.rstrip('/')}/#/{page}?token={token}\n\nOr enter this token:\n\n{token}"


def reset(token: str, portal: str | None) -> MailText:
    return MailText(
        "Reset your Vedette password",
        "Someone asked to reset the password of your Vedette account.\n\n"
        f"{_how(portal, 'reset-password', token)}\n\n"
        "It works once, within an hour. If you did not ask, you need do nothing.\n",
    )


def invitation(invited: Invitation, org_name: str, token: str, portal: str | None) -> MailText:
    return MailText(
        "You are invited to Vedette",
        f'You are invited to join the organisation "{org_name}" on Vedette, as {invited.role}.\n\n'
        f"{_how(portal, 'sign-up', token)}\n\n"
        f"It works once, for this address, until {invited.expires_at:%Y-%m-%d %H:%M} UTC.\n",
    )


def notice(kind: Notice, at: Timestamp, origin: str) -> MailText:
    return MailText(
        _NOTICES[kind],
        f"{_NOTICES[kind]}.\n\nWhen: {at:%Y-%m-%d %H:%M} UTC\nFrom: {origin}\n\n"
        "If this was not you, reset your password and tell whoever runs Vedette for you.\n",
    )
