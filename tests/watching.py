"""What the daemon's tests share."""

from tests.support import LOCK_AGAIN, LOCK_BODY, question

NEW = 9001


def asked_again(id_=NEW, days_ago=0.01):
    return question(id_, days_ago, LOCK_AGAIN, body=LOCK_BODY, tags=("apt",))
