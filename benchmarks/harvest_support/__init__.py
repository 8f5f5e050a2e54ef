"""The sites, topics and peer of the harvest benchmark."""
