"""Vedette's fleet manager: agents, policies and the event stream.

Data comes in from agents through `telemetry`, and from intel through `intel_replica`. `enforcement`
decides what agents must do, and `delivery` sends that out. All keep their shared data in `records`,
and `compliance` reports on it or erases it.
"""
