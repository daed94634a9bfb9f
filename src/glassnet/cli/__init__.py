"""The command line. Each command imports its heavy libraries inside its function, so `--help` is instant."""

from glassnet.cli.app import main

__all__ = ["main"]
