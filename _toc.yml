format: jb-book
root: nbs/index
parts:
  - caption: Theory
    chapters:
      - file: nbs/theory/metrics
      - file: nbs/theory/kernels
      - file: nbs/theory/gaussians
      - file: nbs/theory/kl_target
  - caption: From a table to numbers
    chapters:
      - file: nbs/data/columns
      - file: nbs/data/scaling
      - file: nbs/data/encoding
      - file: nbs/models/base
  - caption: G-CEALS
    chapters:
      - file: nbs/models/networks
      - file: nbs/models/latent
      - file: nbs/models/trainer
      - file: nbs/models/objective
      - file: nbs/models/neural
  - caption: Explaining clusters
    chapters:
      - file: nbs/analysis/traits
  - caption: The machinery
    chapters:
      - file: nbs/data/cells
      - file: nbs/data/datasets
      - file: nbs/analysis/style
      - file: nbs/experiments/settings
      - file: nbs/experiments/runner
      - file: nbs/experiments/reproduce
  - caption: Reference
    chapters:
      - file: book/api/index
        sections:
          - file: book/api/models
          - file: book/api/baselines
          - file: book/api/analysis
          - file: book/api/data
          - file: book/api/theory
          - file: book/api/experiments
      - file: book/bibliography
      - file: book/contributing
