"""What the daemon's tests share."""

import time

from tests.support import LOCK_AGAIN, LOCK_BODY, question

NEW = 9001


def asked_again(id_=NEW, days_ago=0.01):
    return question(id_, days_ago, LOCK_AGAIN, body=LOCK_BODY, tags=("apt",))


def wait_until(holds):
    for _ in range(1200):
        if holds():
            return
        time.sleep(0.1)
    raise AssertionError("it never happened")
