"""Learns from feedback whether a published card helped."""
