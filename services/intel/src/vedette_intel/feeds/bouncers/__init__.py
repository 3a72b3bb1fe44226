"""CrowdSec's bouncer protocol."""
