# docs/parameters.md explains every key.

# Sets the length of training. Change it with `stylezoo profile NAME`, which also swaps the
# entries that a profile ships under `data` and `models`.
profile: starter

# The folder that models are published to. They are listed on top of the shipped ones.
zoo: local-zoo

# These never change what a model learns.
launch:
  processes: auto
  checkpoint_seconds: 45
  tracking: true

# Overrides for every model, such as `steps: 2000`.
train: {}

# Each source is a folder, a zip, webdataset shards, or a pointer as in pipelines/downloads.
data:
  photos:
    train: src/stylezoo/starter/photos
    held_out: src/stylezoo/starter/photos
    held_out_count: 8

# `stylezoo add NAME IMAGE` adds one.
models:
  cafe-terrace:
    kind: generator
    style: src/stylezoo/starter/styles/cafe-terrace.jpg
  tarascon-coarse:
    kind: coarse
    style: src/stylezoo/starter/styles/road-to-tarascon.jpg
  stones-fine:
    kind: fine
    style: src/stylezoo/starter/styles/gravel.jpg
