# Each source is a folder, a zip or a pointer, relative to this folder.
data:
  train: ../../src/stylezoo/starter/photos
  held_out: ../../src/stylezoo/starter/photos
  held_out_count: 64

# Cheng's ablation, on these shipped generators' paintings.
styles: [starry-night]
# The default objective without its structure terms. The parent is trained from scratch.
recipe: {preset: abstract, steps: 500, batch: 3, crop: 128, draft: 0}
parent: {steps: 1000, draft: 0.7}
# Each arm's changes to that recipe. Those without a structure term form the control's curve.
arms:
  none: {}
  content-2: {loss: {content: 2}}
  content-4: {loss: {content: 4}}
  edge: {loss: {edge: 1}}
  depth: {loss: {depth: 1}}
  both-1: {loss: {edge: 1, depth: 1}}
  both-2: {loss: {edge: 2, depth: 2}}

# The modules in Durand's Figs. 2 and 5, and the steps of each of `optimize`'s descents.
durand: {coarse: composition-coarse@v2, fine: starry-fine@v2, steps: 150}
