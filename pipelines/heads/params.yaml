# bsds500 is the archive's BSR/BSDS500/data folder; redweb is the folder that holds Imgs and RDs.
# Both are relative to this folder.
bsds500: ../../downloads/BSR/BSDS500/data
redweb: ../../downloads/ReDWeb_V1

# `pool` is the number of crops whose features are kept in memory. Edge heads are scored on every
# `every`th test photo.
edge_heads:
  edge: {steps: 2000, pool: 300, every: 1}
  edge-judge: {steps: 2000, pool: 500, every: 4}
depth_heads:
  depth: {steps: 5000, pool: 4000}
  depth-judge: {steps: 2000, pool: 4000}
