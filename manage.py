#!/usr/bin/env python
"""Django's commands, run against the database of the home in MEMGOV_HOME."""

from memgov.cli.manage import main

if __name__ == "__main__":
    main()
