"""The compiled loops. They know only arrays."""
