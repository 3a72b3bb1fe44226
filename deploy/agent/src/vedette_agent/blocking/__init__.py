"""What this host blocks, and the firewall and file that enforce it."""
