# The papers' claims, measured. docs/experiments.md reports the results.
vars:
  - out: ../../build/experiments
    src: ../../src/stylezoo

stages:
  shards:
    cmd: python common.py
    deps: [common.py, "${data.train}", "${data.held_out}", "${src}/data/sharding.py"]
    params: [data]
    outs:
      - ${out}/shards: {cache: false}

  parent:
    desc: The generators that all arms start from. They never see a structure term.
    cmd: python arm.py
    deps:
      - arm.py
      - common.py
      - ${out}/shards
      - ${src}/config/plan.py
      - ${src}/config/recipe.py
      - ${src}/evaluation
      - ${src}/inference
    params: [styles, recipe, parent]
    outs:
      - ${out}/parent: {cache: false}

  arm:
    foreach: ${arms}
    do:
      desc: Train and score one arm of Cheng's ablation, on every style.
      cmd: python arm.py --arm '${key}'
      deps: [arm.py, "${out}/parent", "${src}/config/recipe.py", "${src}/evaluation", "${src}/inference"]
      params: [recipe, "arms.${key}"]
      outs:
        - ${out}/arms/${key}: {cache: false}

  ablation:
    desc: Cheng's Figs. 8 to 11.
    cmd: python ablation.py
    deps: [ablation.py, common.py, "${out}/arms"]
    outs:
      - ${out}/ablation: {cache: false}

  speed:
    desc: Cheng's Tables I and II. Run it on an idle machine.
    wdir: ../..
    cmd: mkdir -p build/experiments && python -m benchmarks inference optimize > build/experiments/speed.md
    deps: [benchmarks, src/stylezoo/inference, src/stylezoo/models]
    outs:
      - build/experiments/speed.md: {cache: false}

  durand:
    desc: Durand's Figs. 1, 2, 4 and 5, with the shipped modules.
    cmd: python durand.py
    deps:
      - durand.py
      - common.py
      - ${out}/shards
      - ../../zoo/index.json
      - ${src}/evaluation
      - ${src}/images
      - ${src}/inference
      - ${src}/losses
      - ${src}/models
      - ${src}/training/pixel_descent.py
    params: [durand]
    outs:
      - ${out}/durand: {cache: false}
