#!/usr/bin/env bash
# The GPU tests, then the speed benchmark, which takes this script's arguments.
set -euo pipefail
cd "$(dirname "$0")/.."
python -c 'import jax; assert jax.default_backend() == "gpu", "No GPU: pip install .[cuda12]"'
pytest -n 0 -m gpu
python -m benchmarks.speed "$@"
