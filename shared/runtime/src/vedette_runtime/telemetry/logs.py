"""JSON log lines on standard error, the libraries' included."""

import logging
import sys
from contextvars import ContextVar

import structlog
from structlog.typing import EventDict, Processor

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


def configure(service: str, level: str) -> None:
    def add_context(logger: object, method: str, line: EventDict) -> EventDict:
        line["service"] = service
        if current := request_id.get():
            line["requestId"] = current
        return line

    shared: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", key="time"),
        add_context,
        # A plain traceback: the structured kind would print local variables, secrets among them.
        structlog.processors.format_exc_info,
    ]
    structlog.configure(
        processors=[*shared, structlog.processors.JSONRenderer()],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processor=structlog.processors.JSONRenderer(), foreign_pre_chain=shared
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    # The pool would log each failed connection, while `Database.watch` logs the outage once.
    logging.getLogger("psycopg.pool").setLevel(logging.ERROR)
