# What the study's grids share. A cell is named DATA-BACKBONE+ENCODING, as the study's own configs are.
follow: code
params: {seed: 1, min_lr: 1e-5, at_min_lr: hold}
where:
  "*+rand": {net_params: {pe_init: rand}}
  "*+LapPE": {net_params: {pe_init: eigenpairs}}  # G19
  "*+RWSE": {net_params: {pe_init: RWSE}}
  "*+LapPE+RWSE": {net_params: {pe_init: LapPE+RWSE}}
  "*+AllPSE": {net_params: {pe_init: AllPSE}}
  "*+GraphLog": {net_params: {pe_init: GraphLog}}
  "*GPSE*": {net_params: {pe_init: GPSE}}
  "*+GPSE": {net_params: {pe_weights: molpcba}}
  # The study published neither. These are where `gnn-lspe pretrain` leaves them.
  "*+GPSE-": {net_params: {pe_weights: out/gpse_minus_molpcba}}
  "*+GPSE+": {net_params: {pe_weights: out/gpse_plus_molpcba}}
  # Ours, and not in the study.
  "*+smallGPSE": {net_params: {pe_weights: small}}
  "*+smallGPSE-": {net_params: {pe_weights: small-minus}}
  "*+smallGPSE+": {net_params: {pe_weights: small-plus}}
