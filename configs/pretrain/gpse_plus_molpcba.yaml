# The study's GPSE+: random 4-regular graphs join the molecules.
extends: gpse_molpcba.yaml
out_dir: out/gpse_plus_molpcba
params: {regular_graphs: 1000}
net_params: {cycles_twice: true}
if_paper:
  net_params: {cycles_twice: false}
