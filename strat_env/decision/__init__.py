"""From what is known of a population to a recommended cut-off, with what it would come to.

`choose` takes `Evidence` and `Terms`, and gives a `Decision`. `solve` and `fit` differ only in their evidence.
"""

from strat_env.decision.choosing import choose, decide, evidence_of
from strat_env.decision.curves import Curves
from strat_env.decision.evidence import Evidence
from strat_env.decision.lattice import decimals_of
from strat_env.decision.result import Decision, Estimate
from strat_env.decision.terms import Terms

__all__ = [
    "Curves",
    "Decision",
    "Estimate",
    "Evidence",
    "Terms",
    "choose",
    "decide",
    "decimals_of",
    "evidence_of",
]
