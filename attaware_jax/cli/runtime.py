"""Process-wide settings that suit a command, and that a library must leave to its user."""

import contextlib

from attaware_jax.cli.flags import ClusterFlags
from attaware_jax.cluster import Cluster
from attaware_jax.errors import AttawareError
from attaware_jax.files import cache_folder
from attaware_jax.heap import keep_freed_memory


def start(flags: ClusterFlags) -> Cluster:
    keep_freed_memory()
    import jax

    _cache_compilations()
    if flags.distributed or flags.coordinator:
        # It would catch SIGTERM, for a checkpoint that nothing here asks it for.
        jax.config.update("jax_enable_preemption_service", False)
        try:
            jax.distributed.initialize(flags.coordinator, flags.processes, flags.process_id)
        except (ValueError, RuntimeError) as error:
            raise AttawareError(
                f"Cannot join the other processes ({str(error).splitlines()[0]}) Start with srun "
                "or mpirun, or give --coordinator, --processes and --process-id."
            ) from error
    return Cluster.current()


def _cache_compilations() -> None:
    import jax

    if jax.config.jax_compilation_cache_dir:  # type: ignore[attr-defined]
        return
    with contextlib.suppress(OSError):  # A read-only home costs only speed.
        folder = cache_folder() / "compiled"
        folder.mkdir(parents=True, exist_ok=True)
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        # On several cards, the fused encoder layer would otherwise get a new key in each process.
        jax.config.update("jax_remove_custom_partitioning_ptr_from_cache_key", True)
