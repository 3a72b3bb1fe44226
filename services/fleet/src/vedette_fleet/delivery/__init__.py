"""What fleet sends out: agents' updates, the event stream and webhooks."""
