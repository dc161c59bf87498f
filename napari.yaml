name: napari-clusterseg
display_name: ClusterSeg
visibility: public
categories: [Segmentation, Annotation, Measurement]
contributions:
  commands:
    - id: napari-clusterseg.incomplete_kmeans
      title: Incomplete k-means
      python_name: napari_clusterseg.widgets.methods:IncompleteKMeansWidget
    - id: napari-clusterseg.meanshift_ward
      title: Mean shift + Ward
      python_name: napari_clusterseg.widgets.methods:MeanShiftWardWidget
    - id: napari-clusterseg.adaptive_meanshift
      title: Adaptive mean shift
      python_name: napari_clusterseg.widgets.methods:AdaptiveMeanShiftWidget
    - id: napari-clusterseg.competitive_agglomeration
      title: Seeded competitive agglomeration
      python_name: napari_clusterseg.widgets.methods:CompetitiveAgglomerationWidget
    - id: napari-clusterseg.spectral_affinity
      title: Spectral + affinity propagation
      python_name: napari_clusterseg.widgets.methods:SpectralAffinityWidget
    - id: napari-clusterseg.compare
      title: Compare methods
      python_name: napari_clusterseg.widgets.compare:CompareWidget
    - id: napari-clusterseg.batch
      title: Batch
      python_name: napari_clusterseg.widgets.batch:BatchWidget
    - id: napari-clusterseg.tissue
      title: Stained tissue
      python_name: napari_clusterseg.widgets.samples:stained_tissue
    - id: napari-clusterseg.retina
      title: Retina
      python_name: napari_clusterseg.widgets.samples:retina
    - id: napari-clusterseg.photograph
      title: Photograph
      python_name: napari_clusterseg.widgets.samples:photograph
    - id: napari-clusterseg.volume
      title: Porous volume (generated)
      python_name: napari_clusterseg.widgets.samples:porous_volume
    - id: napari-clusterseg.read
      title: Open with ClusterSeg
      python_name: napari_clusterseg.widgets.reader:get_reader
  widgets:
    - {command: napari-clusterseg.incomplete_kmeans, display_name: Incomplete k-means}
    - {command: napari-clusterseg.meanshift_ward, display_name: Mean shift + Ward}
    - {command: napari-clusterseg.adaptive_meanshift, display_name: Adaptive mean shift}
    - {command: napari-clusterseg.competitive_agglomeration, display_name: Seeded competitive agglomeration}
    - {command: napari-clusterseg.spectral_affinity, display_name: Spectral + affinity propagation}
    - {command: napari-clusterseg.compare, display_name: Compare methods}
    - {command: napari-clusterseg.batch, display_name: Batch}
  submenus:
    - {id: clusterseg, label: Clustering}
  menus:
    napari/layers/segment:
      - submenu: clusterseg
    clusterseg:
      - command: napari-clusterseg.incomplete_kmeans
      - command: napari-clusterseg.meanshift_ward
      - command: napari-clusterseg.adaptive_meanshift
      - command: napari-clusterseg.competitive_agglomeration
      - command: napari-clusterseg.spectral_affinity
      - command: napari-clusterseg.compare
      - command: napari-clusterseg.batch
  sample_data:
    - {command: napari-clusterseg.tissue, key: tissue, display_name: Stained tissue}
    - {command: napari-clusterseg.retina, key: retina, display_name: Retina}
    - {command: napari-clusterseg.photograph, key: photograph, display_name: Photograph}
    - {command: napari-clusterseg.volume, key: volume, display_name: Porous volume (generated)}
  readers:
    - command: napari-clusterseg.read
      accepts_directories: true
      # The last pattern is for DICOM files without a suffix, whose names end in a number.
      filename_patterns:
        ["*.clusterseg", "*.tif", "*.tiff", "*.tf2", "*.tf8", "*.btf", "*.companion.ome", "*.lsm", "*.stk", "*.svs",
         "*.ndpi", "*.qptiff", "*.scn", "*.png", "*.jpg", "*.jpeg", "*.bmp", "*.gif", "*.webp", "*.jp2", "*.j2k",
         "*.pgm", "*.ppm", "*.nii", "*.nii.gz", "*.mnc", "*.mgh", "*.mgz", "*.hdr", "*.nrrd", "*.nhdr", "*.dcm",
         "*.dicom", "*.ima", "*.zarr", "*.czi", "*.nd2", "*.lif", "*[0-9]"]
