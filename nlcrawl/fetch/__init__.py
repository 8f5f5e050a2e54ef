"""From a URL to a parsed document."""
