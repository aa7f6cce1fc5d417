"""The error that users see, and help with its wording."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """A problem that the user can fix. The command line prints it without a traceback."""


def suggest(word: object, choices: Iterable[str]) -> str:
    """Return a sentence that names the closest choice, or all of them when none is close."""
    spellings = {choice.lower(): choice for choice in choices}
    close = get_close_matches(str(word).lower(), spellings, n=1)
    if close:
        return f"Did you mean '{spellings[close[0]]}'?"
    return f"Choose from: {', '.join(spellings.values())}."
