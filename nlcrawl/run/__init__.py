"""A run: its folder, its arguments and the files that it writes."""
