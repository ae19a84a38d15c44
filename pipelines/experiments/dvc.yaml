# The papers' claims, measured on the shipped zoo. docs/methods.md reports the results.
stages:
  pairs:
    cmd: python pairs.py ../../build/experiments/pairs
    deps: [pairs.py, ../../zoo/index.json, ../../src/stylezoo/evaluation, ../../src/stylezoo/losses]
    outs:
      - ../../build/experiments/pairs.json: {cache: false}
