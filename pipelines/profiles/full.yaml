# COCO 2017 and DIV2K from their official archives (24 GB), the papers' image sizes, and every
# style of the shipped zoo. It is meant for a GPU. Lengths and sizes are the kinds' defaults.
data:
  coco: {train: pipelines/downloads/coco-train.yaml, held_out: pipelines/downloads/coco-val.yaml}
  div2k: {train: pipelines/downloads/div2k-train.yaml, held_out: pipelines/downloads/div2k-valid.yaml, size: 712}

models:
  starry-night: {kind: generator, style: pipelines/downloads/starry-night-vivid.yaml, title: The Starry Night}
  udnie: {kind: generator, style: pipelines/downloads/udnie.yaml, title: Udnie, loss: {style: 16, pool: 0.8, depth: 1, palette: 3, saturation: 4}}
  composition-vii: {kind: generator, style: pipelines/downloads/composition-vii.yaml, title: Composition VII}
  great-wave: {kind: generator, style: pipelines/downloads/great-wave.yaml, title: The Great Wave, loss: {style: 12, pool: 0.8, depth: 1, palette: 2}}
  the-scream: {kind: generator, style: pipelines/downloads/the-scream.yaml, title: The Scream, loss: {depth: 1.5, palette: 3, saturation: 1}}
  woman-with-hat: {kind: generator, style: pipelines/downloads/woman-with-hat.yaml, title: Woman with a Hat, loss: {palette: 2}}

  udnie-coarse: {kind: coarse, style: pipelines/downloads/udnie.yaml, title: "Udnie's shapes", loss: {style: 18, style_size: 384, saturation: 3}}
  composition-coarse: {kind: coarse, style: pipelines/downloads/composition-vii.yaml, title: "Composition VII's shapes"}
  wave-coarse: {kind: coarse, style: pipelines/downloads/great-wave.yaml, title: "The Great Wave's shapes"}
  gravel-fine: {kind: fine, style: src/stylezoo/starter/styles/gravel.jpg, title: Gravel}
  grass-fine: {kind: fine, style: src/stylezoo/starter/styles/grass.jpg, title: Grass}
  starry-fine: {kind: fine, style: pipelines/downloads/starry-night.yaml, title: "The Starry Night's strokes", loss: {style_size: 768}}

  brick-texture-coarse: {kind: coarse, texture: true, style: src/stylezoo/starter/styles/brick.jpg, title: Bricks from noise}
  grass-texture-fine: {kind: fine, texture: true, style: src/stylezoo/starter/styles/grass.jpg, title: Grass from noise}
