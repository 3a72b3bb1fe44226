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
    "passkey added": "A passkey was added to your Vedette account",
    "passkey removed": "A passkey was removed from your Vedette account",
    "sso linked": "Your Vedette account was linked to your organisation's single sign-on",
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


def verification(token: str, portal: str | None) -> MailText:
    return MailText(
        "Verify your address for Vedette",
        "A Vedette account was made with this address. If it is yours, sign in and verify it.\n\n"
        f"{_how(portal, 'verify-email', token)}\n\n"
        "It works once, within a day. If you made no account, you need do nothing, and you can "
        "take this one over at any time by resetting its password.\n",
    )


def recovery(token: str) -> MailText:
    return MailText(
        "Recover your Vedette account",
        "An admin was told that you have lost your second factor. Sign in, and when you are asked "
        f"for a code, enter this one:\n\n{token}\n\n"
        "It works once, within ten minutes, and removes your authenticator app and passkeys. If "
        "you have lost nothing, do not use it, and tell your admin.\n",
    )


def invitation(invited: Invitation, org_name: str, token: str, portal: str | None) -> MailText:
    return MailText(
        "You are invited to Vedette",
        f'You are invited to join the organisation "{org_name}" on Vedette, as {invited.role}.\n\n'
        f"{_how(portal, 'sign-up', token)}\n\n"
        f"It works once, for this address, until {invited.expires_at:%Y-%m-%d %H:%M} UTC. If you "
        "have an account, sign in and accept it there: signing up again replaces an account whose "
        "address was never verified.\n",
    )


def notice(kind: Notice, at: Timestamp, origin: str) -> MailText:
    return MailText(
        _NOTICES[kind],
        f"{_NOTICES[kind]}.\n\nWhen: {at:%Y-%m-%d %H:%M} UTC\nFrom: {origin}\n\n"
        "If this was not you, reset your password and tell whoever runs Vedette for you.\n",
    )
