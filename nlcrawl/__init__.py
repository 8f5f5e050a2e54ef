"""Random samples of web documents, and crawls in a chosen order."""
