"""Images, seeds, tiles and settings: checked once, at the door."""
