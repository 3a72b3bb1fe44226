"""Writes a plain-text mail and hands it to the operator's SMTP server."""

import asyncio
import ssl
from email import policy
from email.message import EmailMessage
from email.utils import format_datetime, make_msgid, parseaddr

import aiosmtplib
import msgspec

from vedette_domain.settings import DomainSettings
from vedette_schema.wire import Timestamp

# Long lines stay whole, so that a link or a token can be copied from the raw mail.
_POLICY = policy.SMTPUTF8.clone(max_line_length=998)


class MailText(msgspec.Struct):
    subject: str
    text: str


class NotSent(Exception):
    """`summary` has none of the server's words, which may quote the recipient."""

    def __init__(self, summary: str, error: Exception) -> None:
        super().__init__(f"{summary} {error}".strip())
        self.summary = summary


class Undeliverable(NotSent):
    """The server refuses the recipient for good."""


def compose(mail: MailText, to: str, now: Timestamp, settings: DomainSettings) -> EmailMessage:
    message = EmailMessage(_POLICY)
    message["From"], message["To"] = settings.mail_from, to
    # "=?" begins an encoded word, which would be decoded into any text, line breaks included.
    message["Subject"] = mail.subject.replace("=?", "= ?")
    message["Date"] = format_datetime(now)
    message["Message-ID"] = make_msgid(domain=parseaddr(settings.mail_from)[1].rpartition("@")[2])
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(mail.text)
    return message


async def send(message: EmailMessage, to: str, settings: DomainSettings, seconds: float) -> None:
    try:
        async with asyncio.timeout(seconds):
            await aiosmtplib.send(
                message,
                # The recipient is explicit, because parsing the To header could yield others.
                recipients=[to],
                hostname=settings.smtp_host,
                port=settings.smtp_port,
                username=settings.smtp_username,
                password=settings.smtp_password,
                use_tls=settings.smtp_security == "tls",
                start_tls=settings.smtp_security == "starttls",
                cert_bundle=settings.smtp_ca,
            )
    except aiosmtplib.SMTPRecipientsRefused as error:
        code = error.recipients[0].code
        kind = Undeliverable if code >= 500 else NotSent
        raise kind(f"The mail server refused the recipient with {code}.", error) from None
    except (aiosmtplib.SMTPException, OSError) as error:
        raise NotSent(_summary(error), error) from None


def _summary(error: Exception) -> str:
    match error if isinstance(error, ssl.SSLError) else error.__cause__:
        case ssl.SSLCertVerificationError(verify_message=why):
            return f"The mail server's certificate is not trusted: {why.rstrip('.')}."
        case ssl.SSLError():
            return "TLS with the mail server failed. Check VEDETTE_SMTP_SECURITY and the port."
    match error:
        case TimeoutError():
            return "The mail server did not answer in time."
        case aiosmtplib.SMTPAuthenticationError():
            return "The mail server refused VEDETTE_SMTP_USERNAME and VEDETTE_SMTP_PASSWORD."
        case aiosmtplib.SMTPSenderRefused(code=code):
            return f"The mail server refused the sender, VEDETTE_MAIL_FROM, with {code}."
        case aiosmtplib.SMTPResponseException(code=code):
            return f"The mail server answered {code}."
        case OSError():
            return "The connection to the mail server failed."
    # What is left is the library's own complaint, such as that STARTTLS is not offered.
    return f"The mail server cannot be used: {str(error).rstrip('.')}."
