participants: participants.tsv
measures: {tables: [aseg.tsv]}
icv: {column: icv, method: ratio}
groupings:
  diagnosis: {column: diagnosis}
comparisons:
  patients:
    grouping: diagnosis
    reference: control
    directions: {patient: down}
    covariates: [age]
    methods: [mixture, ort]
    permutations: 999
    stability: 0
