"""The first import of the process that children are forked from."""

import gc

import django

# Imports make many objects and little garbage.
gc.set_threshold(50_000)
django.setup()
