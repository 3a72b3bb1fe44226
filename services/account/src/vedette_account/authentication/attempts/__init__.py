"""Limits on failed sign-ins, wrong codes and reset mails."""
