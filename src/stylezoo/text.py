"""Other people's text, made safe to show."""


def printable(text: str) -> str:
    """Control characters spelt out, so that a zoo's text can't steer a terminal."""
    return "".join(c if c.isprintable() else " " if c.isspace() else ascii(c)[1:-1] for c in text)
