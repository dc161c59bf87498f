"""Image, label and seed files."""
