import sys

from runner.fronts.cli import main

sys.exit(main(sys.argv[1:]))
