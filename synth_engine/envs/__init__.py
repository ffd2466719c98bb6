"""Tasks, and the simulators that play them."""
