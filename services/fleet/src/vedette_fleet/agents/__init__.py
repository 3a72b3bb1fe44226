"""Guard agents: enrolment, heartbeats and liveness."""
