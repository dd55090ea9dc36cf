"""Sets up a command's process, and joins it to any others."""

from attaware_jax.cli.flags import ClusterFlags
from attaware_jax.cluster import Cluster
from attaware_jax.errors import AttawareError
from attaware_jax.process import speed_up


def start(flags: ClusterFlags) -> Cluster:
    speed_up()
    import jax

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
