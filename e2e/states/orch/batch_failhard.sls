deploy:
  salt.state:
    - tgt: web*
    - sls: fails
    - batch: 1
    - failhard: True

clean up:
  test.nop
