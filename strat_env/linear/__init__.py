"""Several features and a linear rule, which is a projection onto a score followed by the threshold game.

keywords → problem (people, behaviour) → moves → exact sums (gaussian, tables) and a sample → worlds → env
"""
