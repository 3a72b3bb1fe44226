"""The record of an organisation's blocks. It does not check what is exempt: `blocks` does."""
