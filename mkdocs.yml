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
  - citations.md
  - safeguards.md
  - explaining.md
  - files.md
  - training.md
  - evaluating.md
  - models.md
  - chat.md
  - jax.md
  - extending.md
  - clusters.md
  - method.md
  - paper.md
  - results.md
  - speed.md
  - gpu.md
  - formats.md
  - api.md
