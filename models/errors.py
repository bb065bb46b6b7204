class BadInput(Exception):
    """A file or option that a model can't use. Its message is one line: cause, then cure."""
