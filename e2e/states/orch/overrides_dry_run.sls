deploy:
  salt.state:
    - tgt: web*
    - sls: changes
    - test: False
