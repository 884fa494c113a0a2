"""What a user should know of a result that is nevertheless sound. What is unsound is an error."""

from __future__ import annotations


class Note(str):
    """A clause with no capital or full stop, as it may begin with a path or end with a command."""

    @property
    def line(self) -> str:
        """As every command and report shows it."""
        return f"Note: {self}"
