"""What the daemon's tests share."""

import os
import resource
import signal

from bot.matching.matcher import Matcher
from models.encoder import SentenceEncoder
from tests.support import LOCK_AGAIN, LOCK_BODY, question

NEW = 9001


def asked_again(id_=NEW, days_ago=0.01):
    return question(id_, days_ago, LOCK_AGAIN, body=LOCK_BODY, tags=("apt",))


MODEL_METHODS = {"encoder": (SentenceEncoder, "unit_vectors"), "matcher": (Matcher, "match")}


def segfault_on(part, word):
    """In this process, the encoder or the matcher will crash on a text with the word in it."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    usual = getattr(*MODEL_METHODS[part])

    def spoiled(self, given, *options):
        if any(word in repr(one) for one in given):
            os.kill(os.getpid(), signal.SIGSEGV)
        return usual(self, given, *options)

    setattr(*MODEL_METHODS[part], spoiled)
