# Fits the structure heads into build/heads. install.py copies them into the package: as outputs
# there, a fresh clone's `dvc repro` would delete them.
stages:
  edges:
    foreach: ${edge_heads}
    do:
      cmd:
        - python fit.py ${key} '${bsds500}' ../../build/heads/${key}.safetensors --steps ${item.steps} --pool ${item.pool}
        - python score.py ${key} '${bsds500}' ../../build/heads/${key}.safetensors ../../build/heads/${key}.json --every ${item.every}
      deps: ["${bsds500}", pairs.py, fit.py, score.py, ../../src/stylezoo/losses/heads.py]
      outs:
        - ../../build/heads/${key}.safetensors: {cache: false}
        - ../../build/heads/${key}.json: {cache: false}

  depths:
    foreach: ${depth_heads}
    do:
      cmd:
        - python fit.py ${key} '${redweb}' ../../build/heads/${key}.safetensors --steps ${item.steps} --pool ${item.pool}
        - python score.py ${key} '${redweb}' ../../build/heads/${key}.safetensors ../../build/heads/${key}.json
      deps: ["${redweb}", pairs.py, fit.py, score.py, ../../src/stylezoo/losses/heads.py]
      outs:
        - ../../build/heads/${key}.safetensors: {cache: false}
        - ../../build/heads/${key}.json: {cache: false}
