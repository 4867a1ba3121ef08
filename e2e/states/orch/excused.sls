may fail:
  salt.function:
    - name: file.file_exists
    - tgt: web2
    - arg: [/no/such/file]
    - fail_minions: [web2]

may be down:
  salt.state:
    - tgt: web1,ghost
    - tgt_type: list
    - sls: ok
    - expect_minions: False
