"""Policyscope against Operon, CART, oblique CART and a linear policy, on a folder of agents.

    python -m benchmarks.peers FOLDER --results results.json --plot front.svg

Every method learns from the same oracle, and is judged on the same episodes and held-out states.
Results already in the JSON file are kept, so methods and seeds can be run at different times.
"""
