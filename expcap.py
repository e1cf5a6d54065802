#!/usr/bin/env python3
"""Run expcap from a bare copy. The package beside this file wins the import."""

from expcap.cli import run

if __name__ == "__main__":
    run()
