"""Looking up the indicators in pasted text. Nothing is stored."""
