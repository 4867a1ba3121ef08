health check:
  module.run:
    - name: cmd.retcode
    - cmd: sh -c 'exit 7'
