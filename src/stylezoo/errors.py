"""The exceptions that stylezoo raises on purpose."""


class StylezooError(Exception):
    """An expected failure. Its message is one line that names the cause and, if known, the fix."""

    exit_status = 1


class StoppedError(StylezooError):
    """Training was told to stop, and has saved a checkpoint to resume from."""

    exit_status = 75  # EX_TEMPFAIL


def reason(error: BaseException) -> str:
    """Another library's exception as one line of text."""
    text = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    return " ".join(text.split()) or type(error).__name__


def missing_extra(extra: str) -> StylezooError:
    return StylezooError(
        f'this needs the {extra} extra: run `pip install ".[{extra}]"` in the checkout'
    )
