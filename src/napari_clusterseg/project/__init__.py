"""A user's work on some images, and the file that holds it. Knows no viewer."""
