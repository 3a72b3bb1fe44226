"""Made-up logs of a busy shop's nginx and sshd. Their addresses and names are only data."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from tests.bench.addresses import addresses

_SSHD_SHARE = 0.2
_ATTACKED_SHARE = 0.02  # of each log's lines
_ATTEMPTS = 20  # over every product's threshold
_AT_ONCE = 40  # clients whose lines are mixed
_SECONDS = 30  # fail2ban distrusts a time that is a minute old
_SHOP = "https://shop.example"
_SYSTEMS = (
    "Windows NT 10.0; Win64; x64",
    "Macintosh; Intel Mac OS X 10_15_7",
    "X11; Linux x86_64",
    "Linux; Android 10; K",
)
_BROWSERS = [
    form.format(system=system, version=version)
    for form in (
        "Mozilla/5.0 ({system}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{version}.0.0.0 "
        "Safari/537.36",
        "Mozilla/5.0 ({system}; rv:{version}.0) Gecko/20100101 Firefox/{version}.0",
    )
    for system in _SYSTEMS
    for version in range(120, 141)
]
_CRAWLER = "Mozilla/5.0 (compatible; bingbot/2.0; +http://crawler.example/bingbot.htm)"
_ASSETS = [f"/static/{name}" for name in ("site.css", "app.js", "logo.svg", "text.woff2")]
_PROBED = ("phpmyadmin", "pma", "myadmin", "mysqladmin")
_GUESSED = ("admin", "test", "oracle", "ubuntu", "git", "postgres")


@dataclass(frozen=True)
class Logs:
    sshd: list[str]
    nginx: list[str]
    attackers: set[str]
    last: set[str]
    """The attacker with whose lines each log ends."""


def made_logs(count: int, part: int) -> Logs:
    """About `count` lines that end now. Each `part` has clients of its own."""
    maker = _Maker(part)
    sshd = maker.mixed(int(count * _SSHD_SHARE), maker.sign_in, maker.guess_passwords)
    nginx = maker.mixed(count - len(sshd), maker.visit, maker.probe)
    return Logs(
        _dated(sshd, "%b %e %H:%M:%S"),
        _dated(nginx, "%d/%b/%Y:%H:%M:%S %z"),
        set(maker.attackers),
        maker.last,
    )


def _dated(lines: list[str], form: str) -> list[str]:
    now = datetime.now().astimezone()
    times = [f"{now - timedelta(seconds=ago):{form}}" for ago in reversed(range(_SECONDS))]
    return [
        line.replace("TIME", times[number * _SECONDS // len(lines)], 1) + "\n"
        for number, line in enumerate(lines)
    ]


class _Maker:
    def __init__(self, part: int) -> None:
        self.attackers: list[str] = []
        self.last: set[str] = set()
        self._random = random.Random(part)
        self._addresses = iter(addresses(part * 50_000, 50_000))
        self._deployers = [next(self._addresses) for _ in range(30)]

    def mixed(self, count, ordinary, attack) -> list[str]:
        clients, attacked, total = [], 0, 0
        while total < count:
            is_attack = attacked + _ATTEMPTS < total * _ATTACKED_SHARE
            clients.append(list(attack() if is_attack else ordinary()))
            total += len(clients[-1])
            attacked += is_attack * len(clients[-1])
        lines = []
        for first in range(0, len(clients), _AT_ONCE):
            turns = [each for own in clients[first : first + _AT_ONCE] for each in _turns(own)]
            self._random.shuffle(turns)
            lines += map(next, turns)
        lines += attack()
        self.last.add(self.attackers[-1])
        return lines

    def visit(self) -> Iterator[str]:
        """A browser's pages with their parts, or else a crawler's or an app's requests."""
        address, draw, kind = next(self._addresses), self._random, self._random.random()
        if kind < 0.15:
            for _ in range(10):
                status = 404 if draw.random() < 0.03 else 200
                yield self._request(address, self._page(), status, "-", _CRAWLER)
        elif kind < 0.3:
            for _ in range(10):
                path = f"/api/v1/orders/{draw.randrange(10**6)}?fields=state,total"
                yield self._request(address, path, 200, "-", "ShopApp/4.2 okhttp/4.12.0")
        else:
            agent, referer = draw.choice(_BROWSERS), draw.choice(("-", "https://search.example/"))
            for number in range(draw.randint(1, 4)):
                page = self._page()
                if draw.random() < 0.3:
                    page += f"?utm_source=mail&click={draw.getrandbits(64):x}"
                yield self._request(address, page, 200, referer, agent)
                referer = _SHOP + page
                pictures = [f"/images/{self._item()}.webp" for _ in range(3)]
                for path in pictures if number else _ASSETS + pictures:
                    [status] = draw.choices((200, 304, 404), (80, 19, 1))
                    yield self._request(address, path, status, referer, agent)
            if draw.random() < 0.2:
                yield self._request(address, "/cart", 302, referer, agent, "POST")

    def probe(self) -> Iterator[str]:
        address = self._attacker()
        for number in range(_ATTEMPTS):
            folder = _PROBED[number % len(_PROBED)]
            file = ("setup", "config", "install", "test", "admin")[number // len(_PROBED)]
            yield self._request(address, f"/{folder}/{file}.php", 404, "-", _BROWSERS[0])

    def sign_in(self) -> Iterator[str]:
        address, (head, port) = self._random.choice(self._deployers), self._connection()
        key = f"ED25519 SHA256:{address.encode().hex():A<43}"
        yield f"{head}Accepted publickey for deploy from {address} port {port} ssh2: {key}"
        yield f"{head}pam_unix(sshd:session): session opened for user deploy(uid=1001) by (uid=0)"
        yield f"{head}Received disconnect from {address} port {port}:11: disconnected by user"
        yield f"{head}Disconnected from user deploy {address} port {port}"
        yield f"{head}pam_unix(sshd:session): session closed for user deploy"

    def guess_passwords(self) -> Iterator[str]:
        address = self._attacker()
        for _ in range(_ATTEMPTS):
            (head, port), user = self._connection(), self._random.choice(_GUESSED)
            yield f"{head}Invalid user {user} from {address} port {port}"
            yield f"{head}Failed password for invalid user {user} from {address} port {port} ssh2"
            yield f"{head}Connection closed by invalid user {user} {address} port {port} [preauth]"

    def _attacker(self) -> str:
        self.attackers.append(next(self._addresses))
        return self.attackers[-1]

    def _connection(self) -> tuple[str, int]:
        pid, port = self._random.randrange(1000, 4_000_000), self._random.randrange(32768, 61000)
        return f"TIME web sshd[{pid}]: ", port

    def _item(self) -> int:
        """Of 20,000, with the few favourites and the long tail that a shop has."""
        return int(20_000 ** self._random.random())

    def _page(self) -> str:
        return f"/products/item-{self._item()}"

    def _request(self, address, path, status, referer, agent, method="GET") -> str:
        size = 0 if status == 304 else self._random.randrange(200, 90_000)
        request = f"{method} {path} HTTP/1.1"
        return f'{address} - - [TIME] "{request}" {status} {size} "{referer}" "{agent}"'


def _turns(lines: list[str]) -> list[Iterator[str]]:
    """However these are shuffled, they give the lines in order."""
    return [iter(lines)] * len(lines)
