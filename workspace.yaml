load_from:
  - python_module: vov_assets.definitions
