login:
  test.configurable_test_state:
    - result: False
    - changes: False
    - comment: "Refused the header 'Authorization: Bearer {{ pillar.from_master.generated }}'"
    - warnings: "password={{ pillar.from_master.generated }} is old"
