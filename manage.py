#!/usr/bin/env python
from chatsite.cli import main

if __name__ == "__main__":
    main()
