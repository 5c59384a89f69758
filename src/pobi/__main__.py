"""`python -m pobi` is the `pobi` command."""

import sys

from pobi.cli import main

sys.exit(main())
