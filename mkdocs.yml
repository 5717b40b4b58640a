site_name: strat-env
site_description: Gymnasium environments for strategic classification
site_dir: build/site
strict: true
# So that the site also opens from disk, without a server.
use_directory_urls: false
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [navigation.footer, content.code.copy]
extra_css: [tables.css]

markdown_extensions:
  - tables
  - pymdownx.superfences
  - pymdownx.highlight
  - toc: { permalink: true, toc_depth: 2 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 2
            show_root_toc_entry: false
            show_if_no_docstring: true
            show_source: false
            show_bases: false
            merge_init_into_class: true
            separate_signature: true
            show_signature_annotations: true
            docstring_section_style: list
            show_labels: false
            filters: ["!^_", "^__call__$"]

nav:
  - Start: index.md
  - install.md
  - ideas.md
  - Tutorials:
      - tutorials/own-learner.md
      - tutorials/rl-code.md
      - tutorials/cut-off.md
  - Environments:
      - What they share: environments.md
      - environments/rational.md
      - environments/mixed.md
      - environments/noisy.md
      - environments/fico.md
      - environments/lagged.md
      - environments/unknown.md
      - environments/selective.md
      - environments/shifting.md
      - environments/climb.md
      - environments/lending.md
      - environments/wild.md
      - environments/open.md
      - environments/linear.md
      - environments/causal.md
      - environments/credit.md
  - Worlds:
      - scenarios.md
      - long-run.md
      - open-worlds.md
      - linear.md
      - models.md
      - papers.md
  - Learners:
      - learners.md
      - planner.md
      - pretrained.md
      - linear-learners.md
      - oracle.md
      - rl.md
      - baselines.md
      - offline.md
  - Scoring:
      - benchmark.md
      - suites.md
      - leaderboard.md
      - leaderboard-features.md
      - leaderboard-classic.md
      - comparing.md
      - results.md
      - statistics.md
  - Real data:
      - data.md
      - tables.md
      - solve-intervals.md
      - several-features.md
      - fitting.md
      - fitting-model.md
  - Reference:
      - long-run-model.md
      - linear-model.md
      - storage.md
      - speed.md
      - limits.md
      - architecture.md
  - API:
      - strat_env: api/core.md
      - strat_env.agents: api/agents.md
      - strat_env.training: api/training.md
      - strat_env.sb3: api/sb3.md
      - strat_env.testing: api/testing.md
