"""How agents respond to a threshold. `law.py` says what a response answers; each built-in one is a file.

From Jagadeesan, Mendler-Dünner and Hardt, "Alternative Microfoundations for Strategic Classification"
(2021). Throughout, F_y is the base population, l(t) the lowest feature that can afford t, u(x) the highest
report that x can afford, and G_y(θ, t) = P(report < t, label y) while θ is deployed.
"""

from strat_env.model.responses.aim import Aim
from strat_env.model.responses.law import Law
from strat_env.model.responses.noisy import Noisy
from strat_env.model.responses.non_strategic import NonStrategic
from strat_env.model.responses.own import law_of
from strat_env.model.responses.rational import Rational

__all__ = ["Aim", "Law", "Noisy", "NonStrategic", "Rational", "law_of"]
