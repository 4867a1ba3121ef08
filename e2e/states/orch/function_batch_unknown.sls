restart:
  salt.function:
    - name: nope.nope
    - tgt: web*
    - batch: 1
