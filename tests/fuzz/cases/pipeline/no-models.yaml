steps:
  detect: {type: mask_detect, model: labels.json, classes: classes.txt, max_objects: 5, precision: bf16}
  crops: {type: crop, in: {instances: detect}, classes: [metal]}
  a: {type: classify, in: {crops: crops}, model: a.pt, classes: [can, paper], mean: [0, 0, 0], std: [1, 1, 1], size: 8}
  b: {type: classify, in: {crops: crops}, model: b.pt, classes: classes.txt, descriptors: yes}
  merged:
    type: merge_labels
    in: {instances: detect, labels: [a, b]}
    map: {can: metal}
    confirm: [b]
    veto: {a: [paper]}
    vetoed_as: doubt
