import atexit
import os
import shutil
import tempfile

# Never the developer's own data folder, database or language.
for name in [name for name in os.environ if name.startswith("YANPAN_")]:
    del os.environ[name]
os.environ |= {
    "YANPAN_HOME": tempfile.mkdtemp(prefix="yanpan-test-"),
    "YANPAN_TIME_ZONE": "Asia/Shanghai",
    "YANPAN_DATABASE_URL": os.environ.get("TEST_DATABASE_URL", ""),
    "LC_ALL": "C.UTF-8",
}
atexit.register(shutil.rmtree, os.environ["YANPAN_HOME"], ignore_errors=True)

from config.settings import *  # noqa: E402, F403
from config.settings import DATABASE_URL, DATABASES, HOME  # noqa: E402

if not DATABASE_URL:
    # A file, so that threads and locks behave as they do for users.
    DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
