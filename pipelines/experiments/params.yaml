# Each source is a folder, a zip or a pointer, relative to this folder.
data:
  train: ../../src/stylezoo/starter/photos
  held_out: ../../src/stylezoo/starter/photos
  held_out_count: 64

# Cheng's ablation trains every arm on every style, starting from that style's zoo entry.
styles: [composition-vii@v1, the-scream@v1]
# The paper's objective has no palette term.
recipe: {steps: 300, batch: 3, crop: 144, preset: abstract, loss: {style: 12, tv: 2, palette: 0}}
# Each arm's changes to that loss. Those without a structure term form the control's curve.
arms:
  none: {content: 1}
  content-2: {content: 2}
  content-4: {content: 4}
  edge: {edge: 0.5}
  depth: {depth: 0.6}
  balanced: {edge: 0.5, depth: 0.6}
  portrait: {edge: 1.0, depth: 0.5}
  landscape: {edge: 0.25, depth: 1.0}

# The modules in Durand's Figs. 2 and 5, and the steps of each of `optimize`'s descents.
durand: {coarse: composition-coarse, fine: starry-fine, steps: 150}
