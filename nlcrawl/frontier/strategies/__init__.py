"""Orders of fetching. `base` is the contract, and `registry` finds a strategy by its name."""
