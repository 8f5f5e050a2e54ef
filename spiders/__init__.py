"""The spiders. They are thin: each only connects parts of the library."""
