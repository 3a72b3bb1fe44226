"""How a person proves who they are, and manages their own account."""
