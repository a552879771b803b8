"""These backends for Anthropic's memory tool keep its files in a memgov scope."""

from memgov_client.anthropic.tool import AsyncMemgovMemoryTool, MemgovMemoryTool

__all__ = ["AsyncMemgovMemoryTool", "MemgovMemoryTool"]
