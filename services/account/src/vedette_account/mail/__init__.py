"""Outgoing mail: the queue, the texts and their delivery."""
