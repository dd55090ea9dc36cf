site_name: attaware-jax
theme: readthedocs
strict: true
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - usage.md
  - steering.md
  - explaining.md
  - files.md
  - training.md
  - evaluating.md
  - models.md
  - extending.md
  - clusters.md
  - method.md
  - paper.md
  - results.md
  - speed.md
  - formats.md
  - api.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            members_order: source
            filters: ["!^_[^_]", "!^__(?!call__)"]
