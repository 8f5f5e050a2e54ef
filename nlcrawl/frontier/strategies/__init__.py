"""Crawl orders."""
