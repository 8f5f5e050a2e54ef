"""Downloader middlewares: the search API, robots.txt, politeness and the address guard."""
