"""Gymnasium environments for strategic classification. Importing this registers them.

The public names are those of `__init__.pyi`, and of `strat_env.agents`, `strat_env.training`, `strat_env.testing`
and `strat_env.sb3`. Every other module is internal. A name is imported at its first use, so that an environment
starts without the solver and the fit.
"""

from strat_env import interrupts as _interrupts  # noqa: F401 (first, so that it covers the other imports)

# isort: split
import lazy_loader

from strat_env.envs.presets import ALL_PRESETS as _THRESHOLD_IDS
from strat_env.envs.presets import register as _register
from strat_env.linear.presets import LINEAR_PRESETS as _LINEAR_IDS

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

_register(_THRESHOLD_IDS, "strat_env.envs.threshold:ThresholdEnv", "strat_env.envs.vector:ThresholdVectorEnv")
_register(_LINEAR_IDS, "strat_env.linear.env:LinearEnv", "strat_env.linear.vector:LinearVectorEnv")
