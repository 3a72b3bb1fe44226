"""What is done to a deployment, and when. Faults overlap, but never on one part."""

import random
import signal
import time
from dataclasses import dataclass
from functools import partial
from itertools import product

from tests.support.backends import descendants
from tests.system.chaos.deployment import freeze, kill, send, start
from vedette_local.topology import SERVICES

KINDS = [
    *product(("kill", "freeze"), ("worker", "service", "nats", "postgres")),
    *product(["fill"], ("nats", "postgres")),
    ("cut", "link"),
    ("set back", "clock"),
]
# The longer freezes outlast the services' patience with PostgreSQL (3 s) and with NATS (4 s),
# and PostgreSQL's with a silent transaction (8 s).
SECONDS = {
    "kill": (0.2, 1, 2),
    "freeze": (0.5, 2, 5, 9),
    "fill": (2, 5),
    "cut": (2, 5, 9),
    "set back": (0.1,),
}
CLOCK_STEP_SECONDS = 3600
APART_SECONDS = (0.5, 2)
# A killed service needs this long to have a worker again.
_RESTART_SECONDS = 3


@dataclass(frozen=True)
class Fault:
    action: str
    target: str
    service: str
    number: int
    begins: float
    ends: float

    @property
    def part(self):
        return {
            "nats": f"nats {self.number % 3}",
            "postgres": "postgres",
            "link": f"the link from {self.service} to NATS",
            "clock": "the services' clock",
        }.get(self.target, self.service)

    def __str__(self):
        what = f"a worker of {self.part}" if self.target == "worker" else self.part
        what = f"the disk of {what}" if self.action == "fill" else what
        return f"{self.begins:5.1f} to {self.ends:4.1f} s: {self.action} {what}"


def plan(count, seed):
    """Rounds of faults. Each has every kind once, except the last if `count` cuts it short."""
    dice = random.Random(seed)
    for done in range(0, count, len(KINDS)):
        faults, now, free_at = [], 0.0, {}
        for action, target in dice.sample(KINDS, min(len(KINDS), count - done)):
            # Rounds take turns between the replicas: granian exits, for its supervisor to act, if
            # one worker dies twice in 5.5 s.
            number = dice.randrange(6) // 2 * 2 + done // len(KINDS) % 2
            choice = partial(Fault, action, target, dice.choice(SERVICES), number)
            part = choice(0, 0).part
            now += dice.uniform(*APART_SECONDS)
            begins = max(now, free_at.get(part, 0))
            faults.append(choice(begins, ends := begins + dice.choice(SECONDS[action])))
            free_at[part] = ends + (_RESTART_SECONDS if action in ("kill", "fill") else 0.1)
        yield faults


def inflict(deployment, faults):
    """Return as the last is lifted. What was killed has then been launched, and is not yet up."""
    moments = [(at, fault) for fault in faults for at in (fault.begins, fault.ends)]
    lifts, previous = {}, 0
    try:
        for at, fault in sorted(moments, key=lambda moment: moment[0]):
            time.sleep(at - previous)
            previous = at
            if fault in lifts:
                lifts.pop(fault)()
            else:
                lifts[fault] = _begin(deployment, fault)
    finally:
        for lift in lifts.values():
            lift()


def _begin(deployment, fault):
    """Returns what lifts it."""
    if fault.target == "clock":
        deployment.set_clock_back(CLOCK_STEP_SECONDS)
        return lambda: None  # it stays back
    if fault.target == "link":
        links = deployment.links[fault.service]
        for link in links:
            link.cut()
        return lambda: [link.mend() for link in links]
    replicas = deployment.replicas[fault.service]
    replica = replicas[fault.number % 2]
    if fault.target == "worker" and (workers := descendants(replica.pid)):
        send(workers, signal.SIGKILL if fault.action == "kill" else signal.SIGSTOP)
        # A killed worker is its master's to replace.
        return partial(send, [] if fault.action == "kill" else workers, signal.SIGCONT)
    children = {
        "worker": [replica],  # it has none yet, and may be waiting for a frozen database
        "service": replicas,
        "nats": [deployment.nodes[fault.number % 3]],
        "postgres": [deployment.postgres],
    }[fault.target]
    if fault.action == "freeze":
        return partial(send, freeze(children), signal.SIGCONT)
    if fault.action == "fill":
        [child] = children
        deployment.disks[child.name].fill()
        return partial(_make_room, deployment, child)
    kill(children)
    return partial(start, children)


def _make_room(deployment, child):
    """Do as the manual says: NATS needs a restart, and PostgreSQL only if it has exited."""
    deployment.disks[child.name].free()
    if child is not deployment.postgres:
        kill([child])
    if not child.running:
        child.start()
