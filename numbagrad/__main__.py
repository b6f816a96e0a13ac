"""``python -m numbagrad``"""

import sys

from numbagrad.cli.commands import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
