"""Psychometric curves, priors and estimators. They work on arrays only."""
