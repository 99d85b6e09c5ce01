# Quality control of a paper belt. The models know only the synthetic scenes of draw_scenes.py.
steps:
  detect:
    type: mask_detect
    model: models/detector.pt  # it names its own classes: cardboard, kraft, metal, plastic and environment

  rejects:
    type: crop
    in: {instances: detect}
    min_score: {cardboard: 0.7, kraft: 0.5, metal: 0.5, plastic: 0.5}  # environment is not cropped
    margin: 0.1

  paper_or_reject:
    type: classify
    in: {crops: rejects}
    model: models/paper_or_reject.pt

  material:
    type: classify
    in: {crops: rejects}
    model: models/material.pt
    descriptors: true  # for the tree

  merged:
    type: merge_labels
    in: {instances: detect, labels: [material, paper_or_reject]}
    map: {corrugated: cardboard, kraft_bag: kraft, can_or_foil: metal, newsprint: paper, polymer: plastic}
    veto: {paper_or_reject: [paper]}  # a false alarm on good paper is dropped

  unique:
    type: priority_nms
    in: {instances: merged}
    priority: [metal, plastic]

  cutouts:
    type: crop
    in: {instances: unique}
    classes: [cardboard, kraft, metal, plastic]
    margin: 0.1

  sorted:
    type: sort_by_class
    in: {crops: cutouts}

  shares:
    type: composition
    in: {instances: unique}
    ignore: [environment]
    belt_width: 1.2  # metres, for square metres
    rest: paper  # the belt is fully covered, so good paper is what remains
    groups:
      non_paper: [metal, plastic]
      brown: [cardboard, kraft]
      unwanted: [non_paper, brown]
    limits:
      non_paper: {max: 3%}
      unwanted: {max: 40%}

  tree:
    type: tree
    in: {composition: shares, instances: unique, labels: material}

  periods:
    type: time_split
    in: {composition: shares}
    zone: Europe/Paris
    every: 4s  # by the photos' EXIF times

  tracks:  # only for the ids in instances.json: the other steps follow the objects by themselves
    type: track
    in: {instances: unique}

  instances:
    type: save_coco
    in: {instances: tracks}

  report:
    type: report
    in: {composition: shares, instances: unique, slices: periods, tree: tree}
    title: Paper belt (synthetic scenes)

  mail:
    type: send_mail
    in: {report: report}
    from: Velours <belt@example.org>
    to: [quality@example.org]
    dry_run: true  # writes mail.eml; to send it, set `server` instead
