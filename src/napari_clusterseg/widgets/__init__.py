"""The only package that imports napari, magicgui or Qt."""
