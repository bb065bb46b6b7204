"""Failure for another process to bring on itself, at a chosen moment."""

import os
import resource
import signal
import threading
from importlib import import_module

from bot.jobs.matching import backfill
from bot.matching.matcher import Matcher
from bot.store.engine import database
from bot.store.review import matches
from models.encoder.sentence_encoder import SentenceEncoder

MODEL_METHODS = {"encoder": (SentenceEncoder, "unit_vectors"), "matcher": (Matcher, "match")}
FAILURES = {
    "SIGTERM": lambda: os.kill(os.getpid(), signal.SIGTERM),
    "SIGKILL": lambda: os.kill(os.getpid(), signal.SIGKILL),
    # Room for the log, but not for a page of the database.
    "a full disk": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000)),
}


def at_a_call(function, failure):
    module, name = function.rsplit(".", 1)
    usual = getattr(import_module(module), name)

    def unlucky(*arguments, **options):
        FAILURES[failure]()
        return usual(*arguments, **options)

    setattr(import_module(module), name, unlucky)


def kill_inside_the_second_batch():
    """Of a backfill in batches of four, with that batch's matches written but not committed."""
    usual, stored = matches.save, []

    def save(*arguments, **options):
        stored.append(usual(*arguments, **options))
        if len(stored) > 1:
            FAILURES["SIGKILL"]()

    backfill._BATCH, matches.save = 4, save


def segfault_on(part, word):
    """In this process, the encoder or the matcher will crash on a text with the word in it."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    usual = getattr(*MODEL_METHODS[part])

    def spoiled(self, given, *options, **named):
        if any(word in repr(one) for one in given):
            os.kill(os.getpid(), signal.SIGSEGV)
        return usual(self, given, *options, **named)

    setattr(*MODEL_METHODS[part], spoiled)


def wait_little_for_locks():
    database._LOCK_WAIT_SECONDS = 0.5


def take_sigterm_in_another_thread():
    """As the kernel does now and then, when a thread is starting another."""
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
