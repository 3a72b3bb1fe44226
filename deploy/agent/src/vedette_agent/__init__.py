"""A small agent that reports SSH brute force to fleet and enforces its blocks."""

VERSION = "0.2.0"
