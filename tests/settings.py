"""The product's settings, in a data folder that lasts for one test session."""

import atexit
import os
import shutil
import tempfile

os.environ["POLICYSCOPE_HOME"] = tempfile.mkdtemp(prefix="policyscope-tests-")
atexit.register(shutil.rmtree, os.environ["POLICYSCOPE_HOME"], ignore_errors=True)
# Tests never reach a deployment that the shell happens to name.
for name in ("DATABASE_URL", "REDIS_URL", "POLICYSCOPE_URL"):
    os.environ.pop(name, None)

from webapp.settings import *  # noqa: E402, F403
from webapp.settings import DATA_FOLDER, DATABASE  # noqa: E402

# A file, as in production: an in-memory database locks differently between threads.
DATABASE["TEST"] = {"NAME": DATA_FOLDER / "test.sqlite3"}
DATABASE["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
DATABASE["CONN_MAX_AGE"] = 0

BROKER_URL = "memory://"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
