# Only the step's announcement says which function gave the empty string.
checksum:
  salt.runner:
    - name: salt.cmd
    - arg: [cp.hash_file, salt://no_such.tar]
