"""A service's own database, for filling tables that would take minutes to fill through the API."""

from concurrent.futures import ThreadPoolExecutor

import psutil
import psycopg


def connect(stack, service) -> psycopg.Connection:
    url = psutil.Process(stack.pid(service)).environ()["VEDETTE_DATABASE_URL"]
    return psycopg.connect(url, autocommit=True, options=f"-c search_path={service}")


def in_halves(stack, service, sql, numbers: range, **parameters) -> None:
    """Run `sql` for both halves of the numbers at once, each from its `first` to its `last`."""

    def run(half):
        with connect(stack, service) as db:
            db.execute(sql, parameters | {"first": half[0], "last": half[-1]})

    middle = len(numbers) // 2
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(run, (numbers[:middle], numbers[middle:])))
