"""Judges whether a new statement conflicts with, repeats or resembles stored ones."""

from corrections.comparison.judge import Relation, relate

__all__ = ["Relation", "relate"]
