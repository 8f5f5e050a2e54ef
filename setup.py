"""A shim for scrapyd-deploy; the project is described in pyproject.toml."""

from setuptools import setup

setup()
