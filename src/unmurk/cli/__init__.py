"""The command line. Nothing imports torch until there is work to do."""

from unmurk.cli.app import main

__all__ = ["main"]
