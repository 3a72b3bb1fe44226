"""Vedette's fleet manager: agents, policies and the event stream."""
