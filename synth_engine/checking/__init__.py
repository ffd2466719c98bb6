"""Checks a program before it ships: requirements, their proofs and counterexamples, and stress."""
