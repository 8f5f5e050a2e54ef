"""Where a run keeps its records."""
