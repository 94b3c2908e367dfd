"""Runs the `runner` command for a test."""

import subprocess


def run_command(command, **options):
    return subprocess.run(command, **options)
