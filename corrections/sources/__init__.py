"""Reads authoritative documents into passages, and judges text against them."""
