"""Vedette's accounts: users, organisations, sessions and keys.

`authentication` (what people do for themselves) uses `administration` (what admins manage). Both
keep their records in `identity` and queue mail in `mail`, which `mail_sender` then sends.
"""
