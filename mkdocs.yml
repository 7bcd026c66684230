site_name: structsparse
theme:
  name: readthedocs
  highlightjs: false # it would be fetched from another site
use_directory_urls: false # so that the built manual opens from a folder
exclude_docs: "*.py"
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start: index.md
  - Which penalty: choosing.md
  - Coming from other libraries: conversions.md
  - Families:
      - Linear models: linear-models.md
      - Penalties: penalties.md
      - Groups and trees: groups.md
      - Matrices: matrices.md
      - Dictionaries: dictionaries.md
      - Components: components.md
  - Beyond memory: scale.md
  - Saving models: saving.md
  - Reference:
      - API: api.md
      - Experiments: experiments.md
      - Performance: performance.md
  - The code:
      - Architecture: architecture.md
      - Adding a penalty: adding-a-penalty.md
      - Building and testing: development.md

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: { warn_missing_types: false }
            extensions: [docs/docstrings.py]
            filters: ["!^_", "!^[gs]et_params$"]
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
