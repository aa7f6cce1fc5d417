# The study's GPSE-: ones in place of the random input.
extends: gpse_molpcba.yaml
out_dir: out/gpse_minus_molpcba
net_params: {constant_input: true, cycles_twice: true}
if_paper:
  net_params: {cycles_twice: false}
