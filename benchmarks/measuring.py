"""Ways of measuring that the benchmarks share."""

import os
import statistics
import threading
import time

import psutil

from tests.support import is_setting


def seconds(work, repeats=1):
    """The median time that `work` takes."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def added_megabytes(work):
    """What `work` gives, and the most that this process's memory grew meanwhile."""
    process, done = psutil.Process(), threading.Event()
    readings = [process.memory_info().rss]

    def watch():
        while not done.wait(0.001):
            readings.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        result = work()
    finally:
        done.set()
        watcher.join()
    return result, (max(readings) - readings[0]) / 1e6


def isolate(folder):
    """Drop the developer's own settings, and keep the home and the workspace in `folder`."""
    for name in filter(is_setting, list(os.environ)):
        del os.environ[name]
    os.environ.update(SWARMDESK_HOME=f"{folder}/home", SWARMDESK_WORKSPACE=f"{folder}/workspace")
