path: .
train: [images]
val: images
names:
  0: metal
  1: paper
