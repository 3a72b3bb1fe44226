"""Rate limits and quotas, shared by all workers."""
