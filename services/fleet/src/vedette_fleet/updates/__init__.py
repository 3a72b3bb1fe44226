"""What fleet follows of intel, and serves to agents."""
