"""The processes of `serve` and `worker`, and what keeps one account from stalling another."""
