class UserError(Exception):
    """Something the operator can mend. Its message is one line: the cause, then the cure."""
