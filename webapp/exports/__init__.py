"""Taking a program or a run's figures away, for every kind of run."""
