"""Until every caller imports from rl.trainers."""

from strat_env.training.rl import trainers
from strat_env.training.rl.recipe import Recipe

TRAINERS = {name: (None, recipe.method) for name, recipe in trainers.TRAINERS.items()}
trainer = trainers.TRAINERS.get
Recipe.of = staticmethod(trainers.recipe_for)
