"""What every `BotProcess` of the tests is forked from: all imported, and the network loaded."""

import gc
import os
from importlib import import_module
from types import SimpleNamespace

from tests.helpers.speed import shortcuts

# Threads don't survive a fork, so none may start here.
os.environ.update(OMP_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false", HF_DEACTIVATE_ASYNC_LOAD="1")

gc.disable()
for module in ("bot.cli.main", "bot.daemon.daemon", "bot.web.app", "bot.training.site.train"):
    import_module(module)
list(import_module("bot.cli.main")._Commands().values())
# Training imports these late.
import_module("torch._dynamo")
import_module("lightgbm")
shortcuts.parse_each_ranker_once()
shortcuts.never_wait_for_the_disk()
shortcuts.encode_each_text_once()
# This downloads the encoder and makes its int8 copy, so that no fork is killed while it does.
encoders, manifest = import_module("bot.matching.encoders"), import_module("models.manifest")
settings = import_module("bot.config").ModelSettings(device="cpu")
encoder = encoders.load_encoder(manifest.Manifest.load(manifest.SHIPPED).encoding, settings)
encoders._load.cache_clear()
# A tokeniser is slow to parse and has state, so only a fork's first encoder gets this one.
tokeniser = import_module("models.encoder.tokeniser")
parse = tokeniser.Tokenizer.from_str
spare = {encoder.network.rules.tokenizer: encoder._tokeniser._tokenizer}
tokeniser.Tokenizer = SimpleNamespace(from_str=lambda text: spare.pop(text, None) or parse(text))
import_module("models.version").load_ranker(manifest.SHIPPED)
import_module("alembic.command")
import_module("models.classifiers.asim.on_cpu")
import_module("huggingface_hub.constants").HF_HUB_OFFLINE = True
gc.freeze()
gc.enable()
