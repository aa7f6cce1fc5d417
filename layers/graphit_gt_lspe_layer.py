"""GraphiT-LSPE (Dwivedi et al. 2022, arXiv 2110.07875, appendix C.2.2)."""

from gnn_lspe.layers.graphit_gt_layer import GraphiT_GT_Layer


class GraphiT_GT_LSPE_Layer(GraphiT_GT_Layer):
    """`GraphiT_GT_Layer` on [h, p], with a second attention that updates p."""

    lspe = True
