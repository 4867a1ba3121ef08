plain:
  salt.function:
    - name: test.true
    - tgt: web1
    - timeout: 60

in batches:
  salt.state:
    - tgt: web1,ghost
    - tgt_type: list
    - sls: ok
    - batch: 1
