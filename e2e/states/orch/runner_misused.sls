wrong arguments:
  salt.runner:
    - name: test.sleep
    - s_time: {a: map}
