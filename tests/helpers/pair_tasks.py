"""A small task for the pair models: two questions are duplicates when they share a topic."""

import os
import random
import signal

from models.classifiers.classifier import Example
from models.classifiers.loop import Checkpoint
from models.pairs import DUPLICATE, ISOLATED
from tests.helpers.process import BotProcess

TOPICS = ["laser printer", "bluetooth headset", "laptop battery", "graphics driver"]
FORMS = ["My {} {}", "Why is it that the {} {}?", "After an upgrade the {} {}"]
TROUBLES = ["stopped", "is slow", "fails", "crashes", "is missing", "hangs"]


def topic_pairs(count, seed=0):
    chance = random.Random(seed)

    def about(topic):
        return chance.choice(FORMS[::2]).format(topic, chance.choice(TROUBLES))

    def pair(label):
        one, other = chance.sample(TOPICS, 2)
        newer = FORMS[1].format(one, chance.choice(TROUBLES))
        return Example((newer, about(one if label == DUPLICATE else other)), label)

    return [pair(label) for label in [DUPLICATE, ISOLATED] * (count // 2)]


def write_pairs(file, examples):
    names = ["duplicate", "direct", "indirect", "non-duplicate"]
    file.write_text("".join(f"{names[e.label]}\t{e.texts[1]}\t{e.texts[0]}\n" for e in examples))
    return file


def last_options(data):
    """For another process: the data folder, and the settings of the `bot` fixture's last run."""
    return ["--config", data.parent / "config.yaml", "--data", data]


def _die_after_a_checkpoint():
    usual = Checkpoint.save

    def save(*arguments):
        usual(*arguments)
        os.kill(os.getpid(), signal.SIGKILL)

    Checkpoint.save = save


def kill_at_a_checkpoint(data, command):
    log = data.parent / "killed.log"
    process = BotProcess(log, *last_options(data), *command, first=_die_after_a_checkpoint)
    assert process.end() == -signal.SIGKILL, process.output
