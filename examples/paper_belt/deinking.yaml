# A deinking grade: non-paper at most 0.5%, and all unwanted material at most 2.5%, by weight and shift by shift.
# The model knows only synthetic scenes, and the grammages are placeholders: use your own.
steps:
  detect:
    type: mask_detect
    model: models/detector.pt

  unique:
    type: priority_nms
    in: {instances: detect}
    priority: [metal, plastic]

  shares:
    type: composition
    in: {instances: unique}
    ignore: [environment]
    rest: paper
    belt_width: 1.2  # metres. With the grammages it gives kilograms per hour
    groups:
      non_paper: [metal, plastic]
      unsuitable_paper: [cardboard, kraft]
      unwanted: [non_paper, unsuitable_paper]
    # Grams for each square metre that the camera sees. Weigh a sorted sample to get them: paper lies in many layers.
    grammage: {paper: 400, cardboard: 550, kraft: 200, metal: 1200, plastic: 150}
    limits:
      non_paper: {max: 0.5%, by: mass}
      unwanted: {max: 2.5%, by: mass}

  shifts:
    type: time_split
    in: {composition: shares}
    zone: Europe/Paris
    shifts: {early: 06:00-14:00, late: 14:00-22:00, night: 22:00-06:00}

  report:
    type: report
    in: {composition: shares, instances: unique, slices: shifts}
    title: Deinking grade (synthetic scenes)

  mail:
    type: send_mail
    in: {report: report}
    from: belt@example.org
    to: [quality@example.org]
    when: not_pass
    server: smtp.example.org
    user: belt  # the password comes from VELOURS_SMTP_PASSWORD
    dry_run: true
