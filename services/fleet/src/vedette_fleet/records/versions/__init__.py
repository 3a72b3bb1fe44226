"""The versions of agents' updates: making one, announcing it, and seeing who has it."""
