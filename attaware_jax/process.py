"""Process-wide settings that suit a command, and that a library must leave to its user."""

from contextlib import suppress

from attaware_jax.files import cache_folder
from attaware_jax.heap import keep_freed_memory


def speed_up() -> None:
    """Keep compiled programs on disk, and have glibc reuse freed memory, as the command does.

    Call it once, early in a notebook or a script. It holds for the whole process. A compilation
    cache or `MALLOC_` variables that you have set are left as they are.

    Example:
        >>> aa.speed_up()
    """
    keep_freed_memory()
    import jax
    from jax.experimental.compilation_cache import compilation_cache

    if jax.config.jax_compilation_cache_dir:  # type: ignore[attr-defined]
        return
    with suppress(OSError):  # A read-only home costs only speed.
        (folder := cache_folder() / "compiled").mkdir(parents=True, exist_ok=True)
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        # On several cards, the fused encoder layer would otherwise get a new key in each process.
        jax.config.update("jax_remove_custom_partitioning_ptr_from_cache_key", True)
        compilation_cache.reset_cache()  # JAX may have found already that there is none.
