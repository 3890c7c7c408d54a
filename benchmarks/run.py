"""Prints the table of docs/performance.md. Name sections to run only those."""

import sys
from importlib import import_module

SECTIONS = ("engine", "book", "interfaces", "scale", "markets", "features", "parts")

if __name__ == "__main__":
    print("| what | measured |\n|---|---|")
    for section in sys.argv[1:] or SECTIONS:
        for row in import_module(section).rows():
            print(row, flush=True)
