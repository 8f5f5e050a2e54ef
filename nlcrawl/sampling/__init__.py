"""Samplers, weights and estimates."""
