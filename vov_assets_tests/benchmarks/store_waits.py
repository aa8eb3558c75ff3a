"""Stores the causes of waits, in a process of its own so that its memory is nobody's: store_waits.py SETTINGS"""

import sys
from pathlib import Path

from vov_assets.answers.waits.output import store_waits, wait_outputs
from vov_assets.config.loading import load_settings

settings = load_settings(Path(sys.argv[1]))
for output in wait_outputs(settings):
    if not output.is_current():
        store_waits(settings, output)
