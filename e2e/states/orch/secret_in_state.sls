migrate:
  salt.state:
    - tgt: web1
    - sls: secrets.printed_alone
