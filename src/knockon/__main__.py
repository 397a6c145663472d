"""`python -m knockon` is the `knockon` command."""

import sys

from knockon.cli.main import main

sys.exit(main())
