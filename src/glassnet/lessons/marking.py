"""Marks an exercise of the course."""

from glassnet.nn.checking.result import Check

RIGHT, NOT_YET = "Right.", "Not yet."


def mark(passed: object, hint: str = "") -> None:
    """Say whether `passed` is true. If it is not, give the hint, and whatever a gradient check has to say."""
    if passed:
        print(RIGHT)
    else:
        print(" ".join(filter(None, [NOT_YET, passed.headline if isinstance(passed, Check) else "", hint])))
