extends: gpse_small.yaml
out_dir: out/gpse_small_minus
net_params: {constant_input: true}
