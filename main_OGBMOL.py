"""Train on an OGB molecule set. The same as `gnn-lspe train`."""

import sys

from gnn_lspe.cli import train_main

if __name__ == "__main__":
    sys.exit(train_main())
