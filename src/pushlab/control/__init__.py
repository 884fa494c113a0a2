"""The pilot on a live rig: what is on the table, goals, and the rules that guard an arm."""
