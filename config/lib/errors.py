class Refusal(Exception):
    """A request that cannot be met. The message names the cause and what to do about it.

    Pages show it, the API answers 400 with it, and commands exit 1 with it.
    """
