name: napari-clusterseg
