"""Other people's logs to tracks."""
