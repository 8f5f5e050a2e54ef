"""Makes the demo web from a fixed seed: `python -m nlcrawl.demo.make FILE`."""
