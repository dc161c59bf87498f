"""What a fit learnt, the user's edits to it, and its file."""
