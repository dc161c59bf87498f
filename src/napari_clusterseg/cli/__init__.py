"""The `clusterseg` command."""
