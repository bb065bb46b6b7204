"""What every `BotProcess` of the tests is forked from: all imported, and nothing of ours loaded."""

import gc
import os
from importlib import import_module

# Threads don't survive a fork, so none may start here.
os.environ.update(OMP_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false", HF_DEACTIVATE_ASYNC_LOAD="1")

gc.disable()
for module in ("bot.cli.main", "bot.daemon.daemon", "bot.web.app", "bot.training.train"):
    import_module(module)
# This imports the encoder's own code, and downloads it, so forks need not ask the hub.
import_module("sentence_transformers").SentenceTransformer(
    import_module("models.encoder").DEFAULT_ENCODER, device="cpu"
)
import_module("huggingface_hub.constants").HF_HUB_OFFLINE = True
gc.freeze()
gc.enable()
