# Embedded photos and styles, and one model of each kind, sized for two CPU cores.
data:
  photos: {train: src/stylezoo/starter/photos, held_out: src/stylezoo/starter/photos, held_out_count: 8}

train:
  generator: {steps: 400, batch: 3, crop: 128}
  coarse: {steps: 150, batch: 3, crop: 160}
  fine: {steps: 100, batch: 4, crop: 96}

models:
  cafe-terrace: {kind: generator, style: src/stylezoo/starter/styles/cafe-terrace.jpg}
  tarascon-coarse: {kind: coarse, style: src/stylezoo/starter/styles/road-to-tarascon.jpg}
  stones-fine: {kind: fine, style: src/stylezoo/starter/styles/gravel.jpg}
