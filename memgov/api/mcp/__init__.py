"""MCP at /mcp. Each tool is a call to the REST route of the same meaning, so the two cannot drift apart."""
