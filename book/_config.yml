title: Clustering tables with G-CEALS
author: The gceals developers
copyright: "2026"

# The one place that holds the repository's address. After changing it, run `make export`.
repository:
  url: https://github.com/YOUR_ACCOUNT/gceals
  branch: main

only_build_toc_files: true
exclude_patterns: [".*", "book/_build", "build", "gceals", "tests", "**/.ipynb_checkpoints"]

execute:
  execute_notebooks: "off" # nbdev_pages runs them, in parallel
  stderr_output: remove

parse:
  myst_enable_extensions: [colon_fence, dollarmath, linkify, substitution]
  myst_heading_anchors: 3
  myst_dmath_double_inline: true
  myst_linkify_fuzzy_links: false

launch_buttons:
  colab_url: https://colab.research.google.com

html:
  use_repository_button: true
  use_multitoc_numbering: false

bibtex_bibfiles: [book/references.bib]

sphinx:
  recursive_update: true
  extra_extensions: [sphinx.ext.autodoc, sphinx.ext.napoleon]
  local_extensions:
    nbdev_pages: .
    api_pages: .
  config:
    autodoc_typehints: none
    default_role: code
    html_static_path: [book/static]
    html_css_files: [book.css]
    html_theme_options:
      navbar_persistent: []
      use_source_button: true
    napoleon_google_docstring: false
    napoleon_use_ivar: true
    toc_object_entries: false
    nb_code_prompt_hide: Code
    nb_code_prompt_show: Code
    nb_render_markdown_format: myst
