"""HTML pages, read as a browser without scripts shows them."""
