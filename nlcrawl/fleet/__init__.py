"""Runs that keep their records on MongoDB, and workers that share a run through Redis."""
