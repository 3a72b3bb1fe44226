"""From Cowrie's JSON log to trap reports: `intake` fills the `state`, `delivery` empties it."""
