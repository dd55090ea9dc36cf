#!/usr/bin/env bash
# The GPU tests and figures, printed as they come and kept in ${OUT:-.}/gpu.md.
# With --rehearse, the same steps at a small size on any device.
set -uo pipefail
cd "$(dirname "$0")/.."
export JAX_DISABLE_MOST_OPTIMIZATIONS=0 PYTHONUNBUFFERED=1
if [ "${1:-}" = --rehearse ]; then
    export ATTAWARE_REHEARSE=1
else
    python -c 'import jax; assert jax.default_backend() == "gpu", "No GPU: pip install .[cuda13]"' || exit 1
fi
{
    timeout 150 python -m pytest -q -n 3 --dist load -m gpu tests/test_gpu.py
    tested=$?
    timeout $((590 - SECONDS)) python -m benchmarks.gpu "$@" && exit $tested
} 2>&1 | tee "${OUT:-.}/gpu.md"
