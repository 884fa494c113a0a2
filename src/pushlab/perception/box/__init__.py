"""The box tracker."""
