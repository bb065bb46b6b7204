"""`bot.cli.attached` in a new interpreter, which shares what the run has encoded."""

import gc
from runpy import run_module

gc.disable()

from tests.helpers.speed import shortcuts  # noqa: E402

shortcuts.never_wait_for_the_disk()
shortcuts.encode_each_text_once()
run_module("bot.cli.attached", run_name="__main__")
