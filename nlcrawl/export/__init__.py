"""A run as files for other tools, and the checks that its files are what it says."""
