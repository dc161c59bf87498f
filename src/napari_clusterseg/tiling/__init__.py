"""Cut an image into blocks and tiles, read them, work on them in parallel, and join what they give."""
