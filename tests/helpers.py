"""Tools that several test modules share."""

from collections import Counter
from pathlib import Path

import sk_eventdet as ed


class LoggingCache(ed.Cache):
    """A cache that logs each result that was computed for it, from whichever process."""

    def __init__(self, folder, **options):
        super().__init__(Path(folder) / "cache", **options)
        self.log = Path(folder) / "computed.log"
        self.log.touch()

    def write(self, tier, key, arrays):
        super().write(tier, key, arrays)
        with self.log.open("a") as log:
            log.write(f"{tier} {key}\n")

    def computed(self, tier):
        """Return how often each key of a tier was computed."""
        lines = (line.split() for line in self.log.read_text().splitlines())
        return Counter(key for name, key in lines if name == tier)


def shrink(model, n_components=4, max_samples=2000):
    """Give every vocabulary of a model a size that fits in a moment."""
    sizes = {
        "fisher__n_components": n_components,
        "n_words": 4 * n_components,
        "max_samples": max_samples,
    }
    changes = {
        name: size
        for name in model.get_params()
        for ending, size in sizes.items()
        if name.endswith(ending)
    }
    return model.set_params(**changes)
