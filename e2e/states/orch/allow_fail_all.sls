deploy:
  salt.state:
    - tgt: web*
    - sls: locked_column
    - allow_fail: 2
