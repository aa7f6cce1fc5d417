"""SAN-LSPE (Dwivedi et al. 2022, arXiv 2110.07875, appendix C.2.1)."""

from gnn_lspe.layers.san_gt_layer import SAN_GT_Layer


class SAN_GT_LSPE_Layer(SAN_GT_Layer):
    """`SAN_GT_Layer` on [h, p], with a second attention that updates p."""

    lspe = True
