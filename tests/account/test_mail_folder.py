from tests.support.api import soon
from tests.support.people import FORGOT, RESET, all_mail_sent, mailed_token, mails_to, verified
from tests.support.samples import PASSWORD, sign_up

INVITATIONS = "/api/org/invitations"


def test_a_mail_is_removed_once_its_token_is_used_withdrawn_or_expired(make_world):
    world = make_world("account")
    account, guest = world.account, world.account.using(None)
    resetting, idle = verified(world).email, verified(world).email
    joining, withdrawn, waiting = (f"{name}@example.com" for name in "abc")
    invited = {to: account.post(INVITATIONS, {"email": to}) for to in (joining, withdrawn, waiting)}
    for address in (resetting, resetting, idle):
        guest.post(FORGOT, {"email": address})
    all_mail_sent(world)
    # What a crash leaves, and a copy that somebody made.
    (raw,) = [
        raw for file in world.mail.iterdir() if withdrawn.encode() in (raw := file.read_bytes())
    ]
    draft, copy = world.mail / "20260101T000000000000-00000000.draft", world.mail / "mine.txt"
    copy.write_bytes(raw)
    (world.mail / "half").write_bytes(raw)
    (world.mail / "half").rename(draft)

    def held():
        everyone = (resetting, idle, joining, withdrawn, waiting)
        return {to: len(mails) for to in everyone if (mails := mails_to(world.mail, to))}

    assert held() == {resetting: 2, idle: 1, joining: 1, withdrawn: 1, waiting: 1}

    token = mailed_token(world.mail, resetting)
    guest.post(RESET, {"token": token, "newPassword": f"another {PASSWORD}"})
    sign_up(world, email=joining, invitation=invited[joining]["token"])
    account.delete(f"{INVITATIONS}/{invited[withdrawn]['id']}")
    all_mail_sent(world)
    soon(lambda: held() == {resetting: 1, idle: 1, waiting: 1} and not draft.exists())

    unverified = sign_up(world).email
    mailed_token(world.mail, unverified, "ver")
    world.stop()
    world.clock.advance(hours=1)
    world.start("account")
    soon(lambda: held() == {resetting: 1, waiting: 1})
    world.clock.advance(days=7)
    soon(lambda: held() == {resetting: 1} and not mails_to(world.mail, unverified))
    assert "was changed" in mails_to(world.mail, resetting)[0]["Subject"]
    assert copy.exists()
