import sys

from hermes_fc.cli import main

if __name__ == "__main__":
    sys.exit(main())
