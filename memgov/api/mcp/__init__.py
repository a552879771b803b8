"""Serves MCP at /mcp. Each tool calls the REST route of the same meaning, so the two cannot drift apart."""
