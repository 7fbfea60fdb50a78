"""When two names that people typed are the same name."""

from campaigns.text.look_alikes import folded
from config.lib.text import one_line


def name_key(name: str) -> str:
    """Without letter case, width, Unicode form, extra spaces or a final full stop."""
    return one_line(folded(name)).casefold().rstrip(".。 ") or name


class Spellings:
    """Gives each name the spelling in which it came first."""

    def __init__(self, known: tuple[str, ...] = ()) -> None:
        self._by_key = {name_key(name): name for name in reversed(known)}
        self._by_name = {name: name for name in known}

    def __call__(self, name: str) -> str:
        if name not in self._by_name:
            self._by_name[name] = self._by_key.setdefault(name_key(name), name)
        return self._by_name[name]
