"""Sends the queued mail.

Tokens are made here, so that the queue never holds one. A token's hash is committed before the mail
is sent, so that the token works when it arrives.
"""

from datetime import timedelta

import structlog

from vedette_account.administration.invitations import lifecycle as invitations
from vedette_account.authentication.attempts.throttle import may_send
from vedette_account.authentication.passwords.lifecycle import new_reset_token
from vedette_account.identity.challenges import store as challenges
from vedette_account.identity.users import store as users
from vedette_account.mail import store, templates
from vedette_account.mail.delivery import deliver
from vedette_account.settings import AccountSettings
from vedette_domain.mail import MailText, NotSent, Undeliverable
from vedette_runtime.access import tokens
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
            case "verification":
                token = await self._challenge(tx, mail, "verification", "ver")
                return templates.verification(token, self._settings.portal_url) if token else None
            case "recovery":
                token = await self._challenge(tx, mail, "recovery", "rec")
                return templates.recovery(token) if token else None
            case notice:
                return templates.notice(notice, mail.queued_at, mail.about)

    async def _reset(self, tx: Transaction, mail: store.QueuedMail) -> MailText | None:
        """Write a reset mail, if the address has an account and is within its limit.

        This is decided here and not in the request, whose duration would reveal the answer.
        """
        if (user := await users.by_email(tx, mail.email)) is None:
            return None
        if mail.tries == 1:
            if not await may_send(tx, user.email, "reset mail", self._settings):
                return None
            actor = audit.Actor(user.org_id, user.email, ip=mail.about)
            audit.record(tx, actor, "create", "resets", "Asked for a reset mail")
        return templates.reset(await new_reset_token(tx, user), self._settings.portal_url)

    async def _challenge(
        self, tx: Transaction, mail: store.QueuedMail, purpose: challenges.Purpose, prefix: str
    ) -> str | None:
        """A token for the user whose id is `about`. None if that account has gone."""
        if (user := await users.by_id(tx, mail.about)) is None:
            return None
        if purpose == "verification" and user.email_verified:
            return None
        token = tokens.new_token(prefix)
        await challenges.add(tx, purpose, token, user.id)
        return token
