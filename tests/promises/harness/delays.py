"""Hurry any simulator, with no word from its author."""

from pydantic import BaseModel

# A time of about an hour or more is how long something lasts, such as a token, and not how long work takes.
_A_LIFETIME = 3500


class Delays:
    """Every delay in the clouds' states, at any depth. A delay is a number under a name with "seconds"."""

    def __init__(self, clouds):
        self._usual = [found for cloud in clouds for found in _delays(vars(cloud.state))]

    def shorten(self, longest):
        """They keep their order, so an operation that ends before its work does still ends first."""
        for holder, name, seconds in self._usual:
            holder[name] = min(seconds, longest * seconds / (seconds + 60))

    def restore(self):
        for holder, name, seconds in self._usual:
            holder[name] = seconds


def _delays(holder, in_seconds=False):
    for name, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        is_time = in_seconds or "seconds" in str(name)
        if isinstance(value, BaseModel):
            yield from _delays(vars(value), is_time)
        elif isinstance(value, dict | list):
            yield from _delays(value, is_time)
        elif is_time and type(value) in (int, float) and 0 < value < _A_LIFETIME:
            yield holder, name, value
