"""From pixels to what is clustered: colour, stain, shading, texture and ridges."""
