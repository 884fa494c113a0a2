"""CSV files, read as people and spreadsheets really save them. Start at reader.py."""
