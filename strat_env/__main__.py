"""`python -m strat_env` is the `strat-env` command."""

if __name__ == "__main__":
    from strat_env.training.cli import main

    main()
