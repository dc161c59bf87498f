"""The bounded samples of images that a fit looks at."""
