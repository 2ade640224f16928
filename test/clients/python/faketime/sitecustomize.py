"""libfaketime 0.9.10 fails every time.sleep() with EINVAL."""

import select
import time

time.sleep = lambda seconds: select.select([], [], [], seconds)
