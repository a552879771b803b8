"""Judges whether a new statement conflicts with, repeats or resembles stored ones."""

from corrections.comparison.judge import Relation, likeness, relate

__all__ = ["Relation", "likeness", "relate"]
