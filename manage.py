#!/usr/bin/env python3
"""Policyscope's command line. Installed, it is called `policyscope`."""

from webapp.cli import main

if __name__ == "__main__":
    main()
