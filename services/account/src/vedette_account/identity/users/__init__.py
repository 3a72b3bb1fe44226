"""Users and their e-mail addresses."""
