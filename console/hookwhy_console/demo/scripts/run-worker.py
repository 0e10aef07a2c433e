"""A background worker that starts well or badly, depending on its job."""

import importlib
import os
import sys
import time

import hookwhy


def wait_for_queue() -> None:
    time.sleep(30)


job = sys.argv[1]
if job == "thumbnailer":
    os._exit(73)
with hookwhy.startup(job):
    if job == "search-indexer":
        importlib.import_module("storefront_search")
    if job == "order-sync":
        wait_for_queue()
