# docs/parameters.md explains every key.

# Sets the length of training. Change it with `stylezoo profile NAME`, which also swaps the
# entries that a profile ships under `data` and `models`.
profile: starter

# The folder that models are published to.
zoo: zoo

# These never change what a model learns.
launch:
  processes: auto
  checkpoint_seconds: 0
  tracking: false

# Overrides for every model, such as `steps: 2000`.
train:
  steps: 30
  batch: 2
  crop: 64
  preset: abstract
  loss:
    style_size: 64
    content_layer: relu1_2
    style_layers:
    - relu1_1
    - relu2_1

# Each source is a folder, a zip, or a pointer as in pipelines/downloads.
data:
  coco:
    train: photos
    held_out: photos
    size: 64
models:
  toy:
    kind: fine
    style: src/stylezoo/starter/styles/cafe-terrace.jpg
    data: coco
    steps: 3000
