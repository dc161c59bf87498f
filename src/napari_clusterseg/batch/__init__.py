"""Runs over many files, shared by the command line and the Batch widget."""
