"""The servers, peers and meters of the speed benchmarks."""
