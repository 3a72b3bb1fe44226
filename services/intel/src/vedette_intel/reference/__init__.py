"""Built-in knowledge: countries, ATT&CK techniques and attackers' behaviours."""
