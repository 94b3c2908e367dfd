"""A container image for each skill, and the Docker daemon that builds and keeps them."""
