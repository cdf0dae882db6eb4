format: jb-book
root: nbs/index
parts:
  - caption: Get started
    chapters:
      - file: nbs/tutorials/quick_start
      - file: nbs/tutorials/penguins
      - file: nbs/tutorials/choosing_a_method
  - caption: How-to guides
    chapters:
      - file: nbs/tutorials/large_tables
  - caption: Theory
    chapters:
      - file: nbs/theory/metrics
      - file: nbs/theory/tsne
      - file: nbs/theory/kernels
      - file: nbs/theory/gaussians
      - file: nbs/theory/kl_target
      - file: nbs/theory/lpp
      - file: nbs/theory/graphs
  - caption: G-CEALS
    chapters:
      - file: nbs/models/deep/networks
      - file: nbs/models/deep/shortcuts
      - file: nbs/models/deep/literal
      - file: nbs/models/deep/latent
      - file: nbs/models/deep/trained
      - file: nbs/models/deep/trainer
      - file: nbs/models/deep/objective
      - file: nbs/models/deep/neural
  - caption: KMFM and the rivals
    chapters:
      - file: nbs/models/deep/cross_networks
      - file: nbs/models/kmfm
      - file: nbs/baselines/autoencoder
      - file: nbs/baselines/dec
      - file: nbs/baselines/dkm
      - file: nbs/baselines/journal
      - file: nbs/baselines/prototypes
      - file: nbs/baselines/weighted
      - file: nbs/baselines/online
      - file: nbs/baselines/ocil
  - caption: Replications
    chapters:
      - file: nbs/experiments/papers/protocols
      - file: nbs/replication/gceals
      - file: nbs/replication/gceals_claims
      - file: nbs/replication/kmfm
  - caption: Our default
    chapters:
      - file: nbs/data/scaling
      - file: nbs/models/mixture/columns
      - file: nbs/models/mixture/em
      - file: nbs/models/mixture/candidates
      - file: nbs/models/mixture/search
      - file: nbs/models/chance/reference
      - file: nbs/models/chance/modes
      - file: nbs/models/chance/separation
      - file: nbs/models/chance/verdict
      - file: nbs/models/mixed_mixture
      - file: nbs/models/deep/discriminant
      - file: nbs/models/gceals
      - file: nbs/replication/quality
      - file: nbs/replication/speed
  - caption: Explaining clusters
    chapters:
      - file: nbs/analysis/wording
      - file: nbs/analysis/traits
      - file: nbs/analysis/rules
      - file: nbs/analysis/names
      - file: nbs/analysis/differences
      - file: nbs/analysis/profiles
      - file: nbs/analysis/stability
      - file: nbs/analysis/plots
      - file: nbs/analysis/answers
      - file: nbs/analysis/report_tables
      - file: nbs/analysis/report
      - file: nbs/deploy/drift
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
  - caption: "Appendix: from cells to numbers"
    chapters:
      - file: nbs/data/text
      - file: nbs/data/formats
      - file: nbs/data/doubts
      - file: nbs/data/marks
      - file: nbs/data/numbers
      - file: nbs/data/durations
      - file: nbs/data/dates
      - file: nbs/data/levels
      - file: nbs/data/scales
      - file: nbs/data/options
      - file: nbs/data/notices
      - file: nbs/data/cells
      - file: nbs/data/columns
      - file: nbs/data/requests
      - file: nbs/data/guessing
      - file: nbs/data/weights
      - file: nbs/data/encoded
      - file: nbs/data/findings
      - file: nbs/data/features
      - file: nbs/data/encoding
      - file: nbs/data/summaries
      - file: nbs/models/rows
      - file: nbs/models/novelty
      - file: nbs/models/base
  - caption: "Appendix: files and the command"
    chapters:
      - file: nbs/files/notes
      - file: nbs/files/text
      - file: nbs/files/workbooks
      - file: nbs/files/headers
      - file: nbs/files/rows
      - file: nbs/files/totals
      - file: nbs/files/sources
      - file: nbs/files/conventions
      - file: nbs/files/reading
      - file: nbs/files/drafts
      - file: nbs/files/writing
      - file: nbs/deploy/model_files
      - file: nbs/deploy/outputs
      - file: nbs/deploy/labelling
      - file: nbs/cli/arguments
      - file: nbs/cli/settings
      - file: nbs/cli/jobs
      - file: nbs/cli/command
      - file: nbs/deploy/schema
      - file: nbs/deploy/values
      - file: nbs/deploy/upgrades
      - file: nbs/aliases
      - file: nbs/deferred
  - caption: "Appendix: benchmarks of the parts"
    chapters:
      - file: nbs/experiments/benchmarks/sweep
      - file: nbs/experiments/benchmarks/lpp
      - file: nbs/experiments/benchmarks/kmfm
      - file: nbs/experiments/benchmarks/clustpy
  - caption: "Appendix: running the experiments"
    chapters:
      - file: nbs/experiments/harness/datasets
      - file: nbs/experiments/harness/settings
      - file: nbs/experiments/harness/runner
      - file: nbs/experiments/reproduce
      - file: nbs/experiments/papers/gceals_paper
      - file: nbs/experiments/papers/fresh
      - file: nbs/experiments/papers/native
      - file: nbs/experiments/papers/compiled
      - file: nbs/experiments/papers/gceals_printed
      - file: nbs/experiments/papers/kmfm_paper
      - file: nbs/experiments/papers/kmfm_printed
      - file: nbs/experiments/benchmarks/peers
      - file: nbs/experiments/benchmarks/quality
      - file: nbs/experiments/benchmarks/speed
      - file: nbs/experiments/benchmarks/drift
      - file: nbs/experiments/harness/display
      - file: nbs/analysis/style
