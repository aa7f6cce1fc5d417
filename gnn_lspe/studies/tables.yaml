# The tables that `gnn-lspe reproduce` takes. docs/reproducing.md describes the keys.
lspe-1:
  title: GNN-LSPE, Table 1. Test MAE on ZINC, ROC-AUC on MOLTOX21 and AP on MOLPCBA
  seeds: &lspe_seeds [41, 95, 12, 35]
  rows:
    - GatedGCN_ZINC_{NoPE,LapPE,LSPE,LSPE_withLapEigLoss}
    - "{PNA,SAN,GraphiT}_ZINC_{NoPE,LSPE}"
    - GatedGCN_MOLTOX21_{NoPE,LapPE,LSPE}
    - PNA_MOLTOX21_{NoPE,LSPE,LSPE_withLapEigLoss}
    - "{SAN,GraphiT}_MOLTOX21_{NoPE,LSPE}"
    - GatedGCN_MOLPCBA_{NoPE,LapPE,LSPE}
    - PNA_MOLPCBA_{NoPE,LSPE}
lspe-2:
  title: GNN-LSPE, Table 2. The best LSPE model on each set, and others' published scores
  seeds: *lspe_seeds
  rows: [GatedGCN_ZINC_LSPE_withLapEigLoss, GatedGCN_MOLTOX21_LSPE, PNA_MOLPCBA_LSPE]
lspe-3:
  title: GNN-LSPE, Table 3. Ablations, as test MAE on ZINC
  seeds: *lspe_seeds
  rows: ["GatedGCN_ZINC_{NoPE,LapPE,RWPE,RWPE_output,LapPE_LSPE_h_readout,LapPE_LSPE,LSPE_h_readout,LSPE}"]
  notes: [The original has no config for the ablations. Their hyperparameters are ours.]
lspe-4:
  title: GNN-LSPE, Table 4. Test accuracy in % on other graphs
  seeds: *lspe_seeds
  scale: 100
  rows: ["GatedGCN_{IMDB-BINARY,IMDB-MULTI}_{NoPE,LSPE}", "GatedGCN_CIFAR10_{NoPE,RWPE,LSPE}"]
  notes: [The original has no config for these. Their hyperparameters are ours.]
lspe-rwpe-unique:
  title: GNN-LSPE, section 3.1. Distinct RWPEs as a % of the nodes, over ZINC's validation graphs
  measure: distinct_rwpe
  rows: [ZINC]
  vary: {k: [1, 2, 4, 6, 8, 12, 16, 20, 24, 28, 32]}
lspe-rwpe-csl:
  title: GNN-LSPE, appendix A.1. How many of CSL's ten classes RWPE tells apart
  measure: classes_by_rwpe
  rows: [CSL]
  vary: {k: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 16]}
lspe-effects:
  title: What graph-size normalisation (L5) and the positional loss (L6, L8) are worth, as test MAE on ZINC
  seeds: *lspe_seeds
  rows: ["short_ZINC_{NoPE,NoPE_with_norm,LSPE,LSPE_without_norm,LSPE_code_loss,LSPE_scaled_loss,LSPE_paper_loss}"]
  notes: ["Shortened: a cosine schedule of 20 epochs. The paper has no such table."]
best-ablation:
  title: What each part of the best ZINC recipe is worth, as validation MAE
  seeds: [1, 2]
  rows: ["short_best_{recipe,adamw,bf16,no_encoding,no_rings,no_walks,no_edge_rings,lspe,sum,mean,GPS}"]
  measure: valid
  notes: ["Shortened: 20 epochs. The papers have no such table."]

study-1:
  title: The GPSE study, Table 1. Test accuracy in % on the expressivity sets, over five folds
  seeds: [1]
  scale: 100
  rows: ["{exp,cexp,csl,tri,trix}-GIN+{GPSE-,GPSE,GPSE+}"]
study-2: &speedup
  title: The GPSE study, Table 2. How many times fewer epochs GPSE needs to reach each test MAE on ZINC
  seeds: &study_seeds [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
  measure: speedup
  against: GPSE
  rows: ["zinc-{GCN,GatedGCN,GIN,GPS}+{none,rand,LapPE,RWSE,AllPSE}"]
study-3: &zinc
  title: The GPSE study, Table 3. Training less test MAE on ZINC
  seeds: *study_seeds
  measure: gap
  rows: ["zinc-{GCN,GatedGCN,GIN,GPS}+{none,rand,LapPE,RWSE,AllPSE,GPSE,GPSE-,GPSE+}"]
study-4: &moleculenet
  title: The GPSE study, Table 4. Training less test ROC-AUC in % on MoleculeNet
  seeds: *study_seeds
  measure: gap
  scale: 100
  rows: ["{bace,bbbp,clintox,hiv,muv,sider,tox21,toxcast}-GINE+{GraphLog,LapPE,RWSE,AllPSE,GPSE,GPSE-,GPSE+}"]
study-5: {<<: *zinc, title: "The GPSE study, Table 5. Training MAE on ZINC", measure: train}
study-6:
  title: The GPSE study, Table 6. Normalised test MAE in counting cycles
  seeds: *study_seeds
  rows: ["cycle{3,4,5,6}-GIN+{GPSE-,GPSE,GPSE+}"]
study-7:
  title: The GPSE study, Table 7. Normalised test MAE in counting graphlets
  seeds: *study_seeds
  rows: ["{tailed-triangle,chordal-cycle,clique4,path4,triangle-rectangle}-GIN+{GPSE-,GPSE,GPSE+}"]
study-10:
  title: The GPSE study, Table 10. The sizes of the data sets. TRIX is its test set
  measure: sizes
  rows: &sets [ZINC, "OGBG-MOL{HIV,PCBA,BBBP,BACE,TOX21,TOXCAST,SIDER}", "{CSL,EXP,CEXP,TRI,TRIX}"]
  notes: [The paper's 21 tasks for Tox21 and 2039 graphs for SIDER are slips (G30).]
study-11:
  title: The GPSE study, Table 11. Mean properties of the graphs. TRIX is its test set
  measure: properties
  rows: *sets
  notes: ["Our diameter is the largest of any component. The original counts 1 for a disconnected graph (G34).", "Connectivity and the clique are approximations, as there, which depend on the order of nodes."]
study-12: {<<: *speedup, title: "The GPSE study, Table 12. As Table 2, for GPSE-", against: GPSE-}
study-13: {<<: *speedup, title: "The GPSE study, Table 13. As Table 2, for GPSE+", against: GPSE+}
study-14: {<<: *zinc, title: "The GPSE study, Table 14. The best validation epoch on ZINC", measure: best_epoch}
study-15:
  <<: *speedup
  title: The GPSE study, Table 15. How many times fewer epochs GPSE needs to reach each test ROC-AUC on MoleculeNet
  rows: ["{bace,bbbp,clintox,hiv,muv,sider,tox21,toxcast}-GINE+{GraphLog,LapPE,RWSE,AllPSE}"]
study-16: {<<: *zinc, title: "The GPSE study, Table 16. Test MAE on ZINC", measure: test}
study-17: {<<: *moleculenet, title: "The GPSE study, Table 17. Test ROC-AUC in % on MoleculeNet", measure: test}
study-figure-2: &sample_size
  title: The GPSE study, Figure 2. Test MAE on ZINC and ROC-AUC on ToxCast, less GPSE's, by share of the training set
  seeds: *study_seeds
  measure: difference
  against: GPSE
  vary: {params.train_fraction: [0.015625, 0.03125, 0.0625, 0.125, 0.25, 0.5, 1]}
  rows: ["zinc-GPS+{none,rand,LapPE,RWSE,AllPSE,GPSE-,GPSE+}", "toxcast-GINE+{LapPE,RWSE,AllPSE,GPSE-,GPSE+}"]
  notes: [These take a share of the standard training split. The paper's may have come from a random one (G8).]
study-figure-3:
  <<: *sample_size
  title: The GPSE study, Figure 3. Test ROC-AUC on MoleculeNet, less GPSE's, by share of the training set
  rows: ["{bace,bbbp,clintox,hiv,muv,sider,tox21,toxcast}-GINE+{LapPE,RWSE,AllPSE,GPSE-,GPSE+}"]
