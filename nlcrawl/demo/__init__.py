"""The synthetic demo web."""
