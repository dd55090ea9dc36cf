site_name: attaware-jax
theme: readthedocs
strict: true
hooks: [tools/api_reference.py]
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - usage.md
  - from-transformers.md
  - steering.md
  - reading.md
  - citations.md
  - files.md
  - models.md
  - training.md
  - jax.md
  - extending.md
  - method.md
  - results.md
  - paper.md
  - speed.md
  - formats.md
  - api.md
