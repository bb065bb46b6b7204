import atexit
import gc


def _collect_more_often(*_: object) -> None:
    gc.set_threshold(50_000)
    gc.callbacks.remove(_collect_more_often)


# Imports make a great many lasting objects. By default the collector would visit them again and
# again, and once more on the way out. A short command ends before this first collection is due.
gc.set_threshold(500_000)
gc.callbacks.append(_collect_more_often)
atexit.register(gc.freeze)
