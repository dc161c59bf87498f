site_name: napari-clusterseg
site_description: Segment images by clustering, in napari, Python and the command line

theme:
  name: material
  font: false # so that a reader's browser asks no other server
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            heading_level: 3
            members_order: source
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

nav:
  - Home: index.md
  - gallery.md
  - Tutorials:
      - tutorials/stain.md
      - tutorials/brain.md
      - tutorials/nuclei.md
      - tutorials/slide.md
  - Ways to work:
      - viewer.md
      - projects.md
      - python.md
      - command-line.md
  - Methods:
      - choosing.md
      - features.md
      - appearance.md
      - methods/incomplete-kmeans.md
      - methods/competitive-agglomeration.md
      - methods/meanshift-ward.md
      - methods/adaptive-meanshift.md
      - methods/spectral-affinity.md
  - Results:
      - measuring.md
      - regions.md
      - models.md
      - large-images.md
  - Reference:
      - settings.md
      - api.md
      - files.md
      - benchmarks.md
      - architecture.md
