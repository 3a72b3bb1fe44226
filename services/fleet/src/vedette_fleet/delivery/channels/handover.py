"""Hands one message to a channel's receiver, in the way of its kind."""

from vedette_domain import mail
from vedette_fleet.delivery.channels import destinations, messages, transport
from vedette_fleet.delivery.channels.store import Receiver
from vedette_fleet.settings import FleetSettings
from vedette_runtime.encryption.vault import Vault, WrongKey
from vedette_runtime.runtime import Runtime

# Shorter than a delivery's lease.
_MAIL_SECONDS = 2 * transport.TIMEOUT_SECONDS


async def hand_over(
    runtime: Runtime,
    settings: FleetSettings,
    to: Receiver,
    message_id: str,
    message: str | list[messages.Item],
) -> str | None:
    """Send a finished body, or events to be put into words. Returns the cause if it fails."""
    vault, now = runtime.part(Vault), runtime.db.clock.now()
    # Read at each attempt, because the operator may have withdrawn its trust.
    org = await runtime.directory.organisation(to.org_id)
    try:
        url = vault.open(to.sealed_url, to.channel_id)
        if to.type == "email" and isinstance(message, list):
            if refusal := destinations.mail_refusal(org, settings):
                return str(refusal)
            address = url.removeprefix(destinations.MAILTO)
            composed = mail.compose(messages.for_mail(message, to.name), address, now, settings)
            await mail.send(composed, address, settings, _MAIL_SECONDS)
        else:
            body = message if isinstance(message, str) else messages.for_slack(message)
            secret = vault.open(to.sealed_secret, to.channel_id) if to.sealed_secret else None
            headers = messages.headers(message_id, body, secret, now)
            await transport.post(url, headers, body, org, settings)
    except mail.NotSent as error:
        return error.summary
    except (transport.NotDelivered, WrongKey) as error:
        return str(error)
    return None
