"""Results to text, plots and HTML."""
