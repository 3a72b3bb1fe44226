"""The record of an organisation's blocks. Whether to make one is for `blocks` to decide."""
