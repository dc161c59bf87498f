"""What the workspace does, apart from how it looks. Knows neither napari nor Qt."""
