"""Training oracles by reinforcement learning, through Stable-Baselines3."""
