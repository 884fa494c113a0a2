"""Feature spaces, classifiers, evaluation and outcome models."""
