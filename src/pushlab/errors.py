"""The one exception that users are meant to see."""


class PushlabError(Exception):
    """Bad input or a bad set-up. The message is one line that names the cause and the fix."""
