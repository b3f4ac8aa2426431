# Written by graysift 0.1.0. Paths start at the study's config file.
output: results
participants: participants.tsv
id_column: null
exclude: []
missing: []
on_failed_checks: stop
seed: 0
images: null
measures:
  tables:
  - aseg.tsv
  regions: null
  unit: null
  zero_is_missing: null
  where: {}
atlases:
  aal: builtin
  brodmann: builtin
icv:
  column: icv
  files: null
  wm: null
  csf: null
  method: ratio
groupings:
  diagnosis:
    trajectory: null
    column: diagnosis
    levels: null
    cuts: null
    quantiles: null
    names: null
comparisons:
  patients:
    grouping: diagnosis
    reference: control
    directions:
      patient: down
    methods:
    - mixture
    - ort
    covariates:
    - age
    categorical: []
    blocks: null
    where: {}
    permutations: 999
    stability: 0
    fence: 1.0
    copa_percentile: 90
figures:
  formats:
  - png
report:
  title: graysift report
  identifiers: false
  characteristics: null
simulation:
  two_groups:
    sizes:
    - 20
    - 20
    directions: null
    effects: null
    distribution: null
    correlation: null
    mu: null
    k: null
    markers: null
    shifted: null
    repeats: null
    methods: null
  three_groups:
    sizes:
    - 20
    - 20
    - 20
    directions: null
    effects: null
    distribution: null
    correlation: null
    mu: null
    k: null
    markers: null
    shifted: null
    repeats: null
    methods: null
