"""A service's log, its way onto NATS, and following the logs of others."""
