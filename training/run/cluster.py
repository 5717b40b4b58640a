"""Until every caller imports from parallel."""

from strat_env.training.run.parallel import using_dask


def dask_cluster(address, *unused):
    return using_dask(address)
