"""`python -m strat_env` is the `strat-env` command."""

from strat_env.training.cli import main

if __name__ == "__main__":
    main()
