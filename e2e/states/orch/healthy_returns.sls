# Each step passes, although its return looks like a failure.
talks of timeouts:
  salt.function:
    - name: cmd.run
    - tgt: web*
    - arg: ["echo 'job : Timed out after 600 seconds'"]
    - kwarg: {timeout: 600}

exit code ignored:
  salt.function:
    - name: cmd.retcode
    - tgt: web*
    - arg: [exit 3]
    - kwarg: {ignore_retcode: True}

exit code ignored on the master:
  salt.runner:
    - name: salt.cmd
    - arg: [cmd.run_all, "sh -c 'exit 3'"]
    - kwarg: {ignore_retcode: True}

one state:
  salt.runner:
    - name: state.orchestrate_single
    - arg: [test.succeed_without_changes, schema]

mine:
  salt.runner:
    - name: mine.update
    - tgt: web*
