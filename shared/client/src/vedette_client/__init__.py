"""A typed HTTP client for Vedette's three services."""

from vedette_client.client import Vedette
from vedette_client.errors import ApiError

__all__ = ["ApiError", "Vedette"]
