"""Hands a mail to the SMTP server, or writes it to a folder when no server is set."""

import asyncio
from pathlib import Path

from vedette_account.mail import folder
from vedette_account.settings import AccountSettings
from vedette_domain import mail
from vedette_schema.wire import Timestamp

_TIMEOUT_SECONDS = 30


async def deliver(
    mail_text: mail.MailText, email: str, now: Timestamp, settings: AccountSettings
) -> None:
    message = mail.compose(mail_text, email, now, settings)
    if settings.smtp_host:
        await mail.send(message, email, settings, _TIMEOUT_SECONDS)
        return
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            await asyncio.to_thread(folder.write, message, Path(settings.mail_dir), now)
    except OSError as error:
        raise mail.NotSent("The mail could not be written to VEDETTE_MAIL_DIR.", error) from None


def whereabouts(email: str, settings: AccountSettings) -> str:
    """Where a queued mail goes, for whoever asked for it."""
    if settings.smtp_host:
        return f"A mail is on its way to {email}."
    return f"No mail server is set, so the mail for {email} is in the operator's mail folder."
