extends: gpse_small.yaml
out_dir: out/gpse_small_plus
params: {regular_graphs: 1000}
