"""Fleet's copy of intel's shared lists, rules and campaigns."""
