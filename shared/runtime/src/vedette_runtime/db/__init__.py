"""PostgreSQL: the pool, transactions and migrations."""
