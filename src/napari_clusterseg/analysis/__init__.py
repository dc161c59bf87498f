"""From labels to numbers: objects, measurements and scores."""
