"""The machine checks on a card."""
