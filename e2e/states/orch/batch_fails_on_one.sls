deploy:
  salt.state:
    - tgt: web*
    - sls: fails_on_web2
    - batch: 1
