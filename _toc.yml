format: jb-book
root: nbs/index
parts:
  - caption: Get started
    chapters:
      - file: nbs/tutorials/quick_start
      - file: nbs/tutorials/penguins
      - file: nbs/tutorials/choosing_a_method
      - file: nbs/tutorials/large_tables
  - caption: Theory
    chapters:
      - file: nbs/theory/metrics
      - file: nbs/theory/kernels
      - file: nbs/theory/gaussians
      - file: nbs/theory/kl_target
      - file: nbs/theory/lpp
      - file: nbs/theory/graphs
  - caption: Preparing a table
    chapters:
      - file: nbs/data/cells
      - file: nbs/data/columns
      - file: nbs/data/scaling
      - file: nbs/data/encoding
      - file: nbs/models/base
  - caption: Deep clustering
    chapters:
      - file: nbs/models/networks
      - file: nbs/models/literal
      - file: nbs/models/latent
      - file: nbs/models/trainer
      - file: nbs/models/objective
      - file: nbs/models/neural
  - caption: A better target
    chapters:
      - file: nbs/models/mixture_columns
      - file: nbs/models/mixture
      - file: nbs/models/candidates
      - file: nbs/models/target
      - file: nbs/models/mixed_mixture
      - file: nbs/models/discriminant
      - file: nbs/models/gceals
  - caption: KMFM and the rivals
    chapters:
      - file: nbs/models/cross_networks
      - file: nbs/models/kmfm
      - file: nbs/baselines/autoencoder
      - file: nbs/baselines/dec
      - file: nbs/baselines/dkm
      - file: nbs/baselines/prototypes
      - file: nbs/baselines/weighted
      - file: nbs/baselines/online
      - file: nbs/baselines/ocil
  - caption: Explaining clusters
    chapters:
      - file: nbs/analysis/traits
      - file: nbs/analysis/rules
      - file: nbs/analysis/profiles
      - file: nbs/analysis/stability
      - file: nbs/analysis/plots
      - file: nbs/analysis/report
      - file: nbs/analysis/model_files
  - caption: Replications
    chapters:
      - file: nbs/experiments/protocols
      - file: nbs/replication/gceals
      - file: nbs/replication/gceals_claims
      - file: nbs/replication/kmfm
  - caption: Benchmarks
    chapters:
      - file: nbs/replication/quality
      - file: nbs/replication/speed
      - file: nbs/experiments/sweep
      - file: nbs/experiments/lpp
      - file: nbs/experiments/kmfm
      - file: nbs/experiments/clustpy
  - caption: Files and the command
    chapters:
      - file: nbs/data/rows
      - file: nbs/data/reading
      - file: nbs/data/writing
      - file: nbs/analysis/labelling
      - file: nbs/cli/command
  - caption: Running the experiments
    chapters:
      - file: nbs/data/datasets
      - file: nbs/experiments/settings
      - file: nbs/experiments/runner
      - file: nbs/experiments/reproduce
      - file: nbs/experiments/gceals_paper
      - file: nbs/experiments/gceals_printed
      - file: nbs/experiments/kmfm_paper
      - file: nbs/experiments/kmfm_printed
      - file: nbs/experiments/peers
      - file: nbs/experiments/quality
      - file: nbs/experiments/speed
      - file: nbs/experiments/display
      - file: nbs/analysis/style
  - caption: Reference
    chapters:
      - file: book/command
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
