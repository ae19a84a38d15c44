# check → prepare@<dataset> → style@<model> → train@<model> → evaluate@<model> → publish@<model>
stages:
  check:
    desc: Validate the parameters before any work.
    cmd: stylezoo stage check
    deps: [params.yaml]
    outs:
      # What DVC can't see (links, shard patterns), or would parse params.yaml again for (`zoo`).
      - build/checked: {cache: false, persist: true}

  # Listed before the stages it depends on, so that DVC takes each model all the way to the zoo
  # before it starts the next.
  publish:
    foreach: ${models}
    do:
      desc: Add a version, except in a trial. The zoo is no output, or DVC would wipe it.
      cmd: stylezoo stage publish '${key}'
      deps:
        - build/models/${key}/model.safetensors
        - build/evaluations/${key}/metrics.json
        - build/checked/zoo
      outs:
        - build/receipts/${key}.json: {cache: false, persist: true}

  prepare:
    foreach: ${data}
    do:
      desc: Turn photos into webdataset shards.
      cmd: stylezoo stage prepare '${key}'
      deps:
        - ${item.train}
        - ${item.held_out}
        - build/checked/data/${key}
        - src/stylezoo/data/sharding.py
        - src/stylezoo/data/sources.py
        - src/stylezoo/data/tars.py
        - src/stylezoo/images/io.py
        - src/stylezoo/images/spaces.py
      params: ["data.${key}"]
      outs: ["build/data/${key}"]

  style:
    foreach: ${models}
    do:
      desc: Resolve the recipe, and hash the style, data and code into a plan.
      cmd: stylezoo stage style '${key}'
      deps:
        - ${item.style}
        - pipelines/profiles/${profile}.yaml
        - build/data
        - src/stylezoo/config
        - src/stylezoo/data
        - src/stylezoo/images
        - src/stylezoo/losses
        - src/stylezoo/models
        - src/stylezoo/pipeline/planning.py
        - src/stylezoo/training
      params: [train, "models.${key}"]
      outs: ["build/plans/${key}"]

  train:
    foreach: ${models}
    do:
      desc: Train, or resume from runs/. The plan changes only if the weights could.
      cmd: stylezoo stage train '${key}'
      deps: ["build/plans/${key}/plan.json"]
      outs:
        - build/models/${key}/model.safetensors
        - build/models/${key}/training.json
      plots:
        - build/models/${key}/losses.csv: {x: step, y: total, title: "${key}"}

  evaluate:
    foreach: ${models}
    do:
      desc: Score on held-out photos, and refuse a model that failed.
      cmd: stylezoo stage evaluate '${key}'
      deps:
        - build/models/${key}/model.safetensors
        - build/plans/${key}/plan.json
        - src/stylezoo/evaluation
        - src/stylezoo/inference
        - src/stylezoo/losses/fitted
      outs: ["build/evaluations/${key}/measured.json"]
      metrics: ["build/evaluations/${key}/metrics.json"]
      plots: ["build/evaluations/${key}/preview.jpg"]
