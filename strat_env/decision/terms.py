"""What a cut-off has to meet, and the one in use today."""

from dataclasses import dataclass

import numpy as np

from strat_env import checks
from strat_env.arrays import Array

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Terms:
    """The limits on a cut-off, and the `current` one, in the score's own units.

    The quota is on the share that is accepted after people have responded.
    """

    current: float | None = None
    min_acceptance: float = 0.0
    max_acceptance: float = 1.0
    max_burden: float | None = None

    def __post_init__(self) -> None:
        if self.current is not None:
            checks.number("the current cut-off", self.current)
        if self.max_burden is not None:
            checks.number("max_burden (--max-burden)", self.max_burden, at_least=0)
        for end, share in (("min", self.min_acceptance), ("max", self.max_acceptance)):
            name = f"{end}_acceptance (--{end}-acceptance), a share such as 0.4 or 40%,"
            checks.number(name, share, at_least=0, at_most=1)
        if self.min_acceptance > self.max_acceptance:
            raise ValueError(
                f"the quota is empty: min_acceptance {self.min_acceptance:g} is above "
                f"max_acceptance {self.max_acceptance:g}"
            )

    @property
    def limits(self) -> list[str]:
        """The limits in words, which are none if every cut-off will do."""
        quota = []
        if self.min_acceptance > 0:
            quota.append(f"at least {100 * self.min_acceptance:g}%")
        if self.max_acceptance < 1:
            quota.append(f"at most {100 * self.max_acceptance:g}%")
        found = [f"accepts {' and '.join(quota)}"] if quota else []
        return found if self.max_burden is None else [*found, f"has a burden of at most {self.max_burden:g}"]

    def too_lenient(self, acceptance: Array) -> Array:
        """Returns by how much each acceptance rate is over the quota, which is 0 where it is not."""
        return np.maximum(acceptance - self.max_acceptance - _ROUNDING, 0)

    def too_strict(self, acceptance: Array, burden: Array) -> Array:
        over = 0 if self.max_burden is None else np.maximum(burden - self.max_burden - _ROUNDING, 0)
        return np.maximum(self.min_acceptance - acceptance - _ROUNDING, 0) + over
