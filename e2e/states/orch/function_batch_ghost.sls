restart:
  salt.function:
    - name: cmd.run
    - tgt: web1,ghost
    - tgt_type: list
    - arg: ["true"]
    - batch: 1
