"""Built-in knowledge: countries and ATT&CK."""
