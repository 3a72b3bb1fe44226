"""The ways out: everything that serves indicators to other programs. It changes no evidence."""
