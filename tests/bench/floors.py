"""What the framework and the database do alone, when used in the ordinary way."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import psycopg

from tests.bench.report import check
from tests.bench.servers import serving
from tests.support.backends import reserved_ports
from vedette_local.cluster import running_port
from vedette_local.database import Server
from vedette_local.topology import LOOPBACK

BATCH = 100
_TABLE = """CREATE TABLE copy_floor (
    value text PRIMARY KEY, type text, source text, category text, confidence real,
    seen timestamptz, metadata jsonb)"""


@contextmanager
def empty_route():
    """The URL of a route that answers `{}`."""
    with (
        reserved_ports() as port,
        serving([sys.executable, "-m", "tests.bench.bare", str(port)], port),
    ):
        url = f"http://{LOOPBACK}:{port}/"
        httpx.get(url, trust_env=False, timeout=60).raise_for_status()
        yield url


def database_url(stack) -> str:
    """The stack's own PostgreSQL, in a database that Vedette does not use."""
    passwords = json.loads((stack.dir / "secrets.json").read_text())["postgres"]
    return Server(LOOPBACK, running_port(stack.dir / "postgres"), passwords).admin_url()


def copy_rate(dsn, rows: int, *, connections: int = 1) -> float:
    """Rows a second by plain COPY, the floor of batched ingest.

    Each row is as wide as a report, and goes into a new table whose only index is its primary key,
    in no order. Each batch of 100 is one COPY, committed with fsync like a request. The text is
    made beforehand, so the time is PostgreSQL's.
    """
    batches = [_batch(first) for first in range(0, rows, BATCH)]

    def send(share):
        with psycopg.connect(dsn, autocommit=True) as connection:
            started = time.perf_counter()
            for batch in share:
                with connection.cursor().copy("COPY copy_floor FROM STDIN") as copy:
                    copy.write(batch)
            return started, time.perf_counter()

    with psycopg.connect(dsn, autocommit=True) as admin, ThreadPoolExecutor(connections) as pool:
        admin.execute(_TABLE)
        shares = [batches[first::connections] for first in range(connections)]
        starts, ends = zip(*pool.map(send, shares), strict=True)
        [stored] = admin.execute("SELECT count(*) FROM copy_floor").fetchone()
        admin.execute("DROP TABLE copy_floor")
    check(stored == len(batches) * BATCH, f"COPY stored {stored} rows")
    return stored / (max(ends) - min(starts))


def _batch(first):
    rest = "ip\tbench\tscanner\t0.8\t2026-01-01 00:00:00+00\t{}\n"
    keys = ((number * 2_654_435_761 % 2**32).to_bytes(4) for number in range(first, first + BATCH))
    return "".join(f"{'.'.join(map(str, key))}\t{rest}" for key in keys).encode()
