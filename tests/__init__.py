import nlcrawl.settings  # noqa: F401  (it limits NumPy's threads, so it must come first)
