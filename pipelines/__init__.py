"""Item pipelines: duplicates, files, WARC and storage."""
