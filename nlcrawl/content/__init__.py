"""URLs, HTML, document text and file types."""
