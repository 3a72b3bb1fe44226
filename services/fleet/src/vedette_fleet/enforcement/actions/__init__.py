"""What agents have done about threats, and orders to undo or renew it."""
