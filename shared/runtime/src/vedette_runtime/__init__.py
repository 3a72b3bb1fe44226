"""What every Vedette service needs and none should write twice."""

__version__ = "0.2.0"
