"""Lets an error be kept without the bodies that its traceback refers to."""


def drop_tracebacks(error: BaseException | None) -> None:
    """Its own, and those of the errors that led to it. They keep the variables of every call that they passed."""
    while error is not None:
        error = error.with_traceback(None).__context__
