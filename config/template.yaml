# A graysift study. Paths start at this file's folder. docs/config.md lists every key.
# Check it with `graysift check study.yaml`; run it with `graysift run study.yaml`.

output: results
participants: participants.tsv   # one row a person: CSV, TSV or .xlsx
# id_column: participant_id      # default: this name if a table has it, else its first column
# exclude: [sub-0107]            # left out of imaging and ranking, never of a trajectory fit
# on_failed_checks: stop         # or `exclude`: leave out and list those whose scan fails a check
# missing: {age: [-9999]}        # codes that mean "missing", by column or by table
# seed: 0

images:
  gm: mri/mwp1{subject}.nii      # {subject} is the ID; * matches anything; or {column: gm_path}
  kind: modulated                # modulated: SPM mwc1*, CAT12 mwp1*
                                 # modulated_nonlinear: CAT12 m0wp1*, FSL-VBM *_GM_mod
                                 # unmodulated: SPM wc1*, fMRIPrep *_space-MNI*_probseg
                                 # native: SPM c1*, CAT12 p1*; needs `deformation:`
  # where: {scanned: yes}        # if not every participant has a map

# Instead of `images`, ready-made regional tables:
# measures:
#   tables: [aseg.tsv, lh.aparc.tsv, rh.aparc.tsv]
#   regions: "Hippocampus|_volume$"   # a regular expression, searched for in column names

# atlases:                       # default: aal and brodmann, 198 regions
#   aal: builtin
#   mine: {image: mine.nii.gz, labels: mine.tsv}

icv:
  column: tiv                    # litres, mL or mm³; or `files: report/cat_{subject}.xml`
  # method: ratio                # ratio | residual | none; default: what suits the kind of map

groupings:
  diagnosis:
    column: diagnosis            # each value is a group; or add `levels`, `cuts` or `quantiles`
  # memory:                      # groups low, middle and high, from scores over time
  #   trajectory: {table: visits.tsv, time: years, score: memory, groups: 3, degree: 2}

comparisons:
  atrophy:
    grouping: diagnosis
    reference: control
    directions: {patient: down}  # up | down | both, for each group to compare
    # covariates: [age, sex]
    # blocks: site
    # where: {age: {min: 60}}
    # permutations: 10000
    # patterns: {traits: [mmse]} # compare a pattern's people with the rest; `false` skips the search
    # voxels: true               # also test every voxel

# quality: {pass_if: {rating: [good, fair]}}   # your own ratings; anyone else is flagged
# figures: {formats: [png, pdf]}
# report: {title: My study, identifiers: false}
