"""A pytest plugin that loads before Django does, and points it at a throwaway home."""

import gc
import os
import shutil
import tempfile

gc.set_threshold(50_000)  # the ORM makes many short-lived objects

for _name in list(os.environ):
    if _name.startswith(("DATABASE_", "MEMGOV_")) and _name != "MEMGOV_PROGRAMS":
        del os.environ[_name]

os.environ["MEMGOV_HOME"] = tempfile.mkdtemp(prefix="memgov-tests-")
os.environ["DJANGO_SETTINGS_MODULE"] = "memgov.settings"
os.environ["PGOPTIONS"] = "-c synchronous_commit=off"  # no test here crashes its database
# Most tests play the worker themselves, so that they choose when it runs. tests/system has the real one.
os.environ["CELERY_BROKER_URL"] = "memory://localhost"


def pytest_unconfigure():
    shutil.rmtree(os.environ["MEMGOV_HOME"], ignore_errors=True)
