"""The secrets that a service must read again, and so cannot store as hashes."""
