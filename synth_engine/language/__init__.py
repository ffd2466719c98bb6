"""A typed lambda calculus, its primitives, and the DSLs chosen from them."""
