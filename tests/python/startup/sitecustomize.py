"""Runs in each Python that the tests start. Importing the SDK makes many objects, and collecting them doubles its time."""

import gc

gc.set_threshold(200_000)
