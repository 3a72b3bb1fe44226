"""Sends the queued mail.

Tokens are made here, so that the queue never holds one. A token's hash is committed before the mail
is sent, so that the token works when it arrives.
"""

from datetime import timedelta

import structlog

from vedette_account.administration.invitations import lifecycle as invitations
from vedette_account.authentication.attempts.throttle import may_send_reset
from vedette_account.authentication.passwords.lifecycle import new_reset_token
from vedette_account.identity.users import store as users
from vedette_account.mail import store, templates
from vedette_account.mail.delivery import deliver
from vedette_account.settings import AccountSettings
from vedette_domain.mail import MailText, NotSent, Undeliverable
from vedette_runtime.audit import store as audit
from vedette_runtime.db.pool import Database
from vedette_runtime.db.transaction import Transaction

logger = structlog.get_logger()
_PATIENCE = timedelta(days=1)
_LONGEST_PAUSE_SECONDS = 30


class MailSender:
    def __init__(self, db: Database, settings: AccountSettings) -> None:
        self._db = db
        self._settings = settings

    async def send_next(self) -> bool:
        await store.drop_resets_for_unknown_addresses(self._db)
        async with self._db.transaction() as tx:
            if (mail := await store.claim(tx)) is None:
                return False
            if tx.now - mail.queued_at > _PATIENCE:
                logger.error("gave up on a mail", kind=mail.kind, tries=mail.tries)
                mail_text = None
            else:
                mail_text = await self._write(tx, mail)
            if mail_text is None:
                await store.remove(tx, mail)
                return True
        try:
            await deliver(mail_text, mail.email, tx.now, self._settings)
        except Undeliverable as error:
            logger.error("a mail was refused", kind=mail.kind, cause=str(error))
        except NotSent as error:
            logger.warning("a mail will be tried again", kind=mail.kind, cause=str(error))
            pause = timedelta(seconds=min(2 ** min(mail.tries - 1, 10), _LONGEST_PAUSE_SECONDS))
            await store.postpone(self._db, mail, self._db.clock.now() + pause)
            return True
        await store.remove(self._db, mail)
        return True

    async def _write(self, tx: Transaction, mail: store.QueuedMail) -> MailText | None:
        match mail.kind:
            case "reset":
                return await self._reset(tx, mail)
            case "invitation":
                return await invitations.mail_text(tx, mail.about, self._settings.portal_url)
            case notice:
                return templates.notice(notice, mail.queued_at, mail.about)

    async def _reset(self, tx: Transaction, mail: store.QueuedMail) -> MailText | None:
        """Write a reset mail, if the address has an account and is within its limit.

        This is decided here and not in the request, whose duration would reveal the answer.
        """
        if (user := await users.by_email(tx, mail.email)) is None:
            return None
        if mail.tries == 1:
            if not await may_send_reset(tx, user.email, self._settings.reset_mails_per_hour):
                return None
            actor = audit.Actor(user.org_id, user.email, ip=mail.about)
            audit.record(tx, actor, "create", "resets", "Asked for a reset mail")
        return templates.reset(await new_reset_token(tx, user), self._settings.portal_url)
