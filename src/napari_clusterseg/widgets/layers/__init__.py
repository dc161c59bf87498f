"""Between the controller and the layers of a viewer. Knows napari, but not Qt."""
