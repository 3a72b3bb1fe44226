"""Passkeys, as a second factor or alone."""
