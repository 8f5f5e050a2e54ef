"""Corpora whose truth is known, and engines that are black boxes to a sampler."""
