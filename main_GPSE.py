"""Pre-train a GPSE encoder. The same as `gnn-lspe pretrain`."""

import sys

from gnn_lspe.cli import pretrain_main

if __name__ == "__main__":
    sys.exit(pretrain_main())
