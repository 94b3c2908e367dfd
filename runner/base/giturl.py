"""The names by which the host config reads a source."""

from runner.base.source_url import SourceUrl as GitUrl
from runner.base.source_url import is_github_page
from runner.base.source_url import is_url as is_git_url
from runner.base.source_url import parse_source as parse_git_url

__all__ = ["GitUrl", "is_git_url", "is_github_page", "parse_git_url"]
