deploy:
  salt.state:
    - tgt: web*
    - sls: job_dies
    - expect_minions: False
