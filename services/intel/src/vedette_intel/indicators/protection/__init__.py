"""The stored allowlist and pins, and each worker's copy of them."""
