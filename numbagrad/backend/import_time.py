"""When numbagrad was imported. The kernel cache, which is loaded later, needs to know."""

import time

IMPORT_TIME = time.time_ns()
