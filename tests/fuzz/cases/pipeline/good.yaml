steps:
  labels: &base {type: load_coco, file: labels.json, min_score: 0.1}
  other: {<<: *base, index: "labels.json"}
  crops:
    type: crop
    in: {instances: labels}
    min_score: {metal: 0.7, plastic: 50%}
    margin: 0.1
  sorted: {type: sort_by_class, in: {crops: crops}}
  unique:
    type: priority_nms
    in: {instances: labels.instances}
    priority:
      - metal
      - 'plastic'
  shares:
    type: composition
    in: {instances: unique}
    ignore: [paper]
    rest: belt
    groups: {reject: [metal, plastic], all: [reject, belt]}
    limits: {reject: {min: 0, max: 5%}}
    grammage: {metal: 500, plastic: 30, belt: 80}
  saved: {type: save_coco, in: {instances: other}, segmentation: polygons}
  report:
    type: report
    in: {composition: shares, instances: unique}
    title: >
      A lot
