"""Sources of frequency-ordered words."""
