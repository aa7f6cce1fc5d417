"""`python -m gnn_lspe`."""

import sys

from gnn_lspe.cli import main

sys.exit(main())
