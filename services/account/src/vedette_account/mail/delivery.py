"""Hands a mail to the SMTP server, or writes it to a folder when no server is set."""

import asyncio
from email import policy
from email.message import EmailMessage
from email.utils import format_datetime, make_msgid, parseaddr
from pathlib import Path

import aiosmtplib

from vedette_account.mail import folder
from vedette_account.mail.templates import MailText
from vedette_account.settings import AccountSettings
from vedette_schema.wire import Timestamp

_TIMEOUT_SECONDS = 30
# Long lines stay whole, so that a link or a token can be copied from the raw mail.
_POLICY = policy.SMTPUTF8.clone(max_line_length=998)


class Undeliverable(Exception):
    """The server will never take this mail."""


class TryLater(Exception):
    pass


async def deliver(
    mail_text: MailText, email: str, now: Timestamp, settings: AccountSettings
) -> None:
    message = EmailMessage(_POLICY)
    message["From"], message["To"], message["Subject"] = (
        settings.mail_from,
        email,
        mail_text.subject,
    )
    message["Date"] = format_datetime(now)
    message["Message-ID"] = make_msgid(domain=parseaddr(settings.mail_from)[1].rpartition("@")[2])
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(mail_text.text)
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            if settings.smtp_host:
                await _send(message, email, settings)
            else:
                await asyncio.to_thread(folder.write, message, Path(settings.mail_dir), now)
    except aiosmtplib.SMTPRecipientsRefused as error:
        lasting = all(refusal.code >= 500 for refusal in error.recipients)
        raise (Undeliverable if lasting else TryLater)(str(error)) from None
    except (aiosmtplib.SMTPException, OSError) as error:
        raise TryLater(str(error) or type(error).__name__) from None


async def _send(message: EmailMessage, email: str, settings: AccountSettings) -> None:
    await aiosmtplib.send(
        message,
        # The recipient is explicit, because parsing the To header could yield other addresses.
        recipients=[email],
        hostname=settings.smtp_host,
        port=settings.smtp_port,
        username=settings.smtp_username,
        password=settings.smtp_password,
        use_tls=settings.smtp_security == "tls",
        start_tls=settings.smtp_security == "starttls",
        cert_bundle=settings.smtp_ca,
    )
