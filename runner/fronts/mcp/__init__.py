"""The MCP server: a thin front over the library, on the official SDK."""
