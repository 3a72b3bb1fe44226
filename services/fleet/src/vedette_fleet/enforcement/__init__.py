"""What agents must block, spare and obey."""
