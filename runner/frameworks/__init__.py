"""A skill's shell, in the shape that an agent framework takes. `deepagents` and `openai_agents` are public."""
