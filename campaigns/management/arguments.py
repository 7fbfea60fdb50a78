from argparse import ArgumentTypeError

from campaigns.specs.base import as_rate


def rate(text: str) -> float:
    try:
        return as_rate(text)
    except ValueError:
        raise ArgumentTypeError("write a fraction such as 0.9") from None
