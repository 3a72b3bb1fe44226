"""What every Vedette service needs and none should write twice."""
