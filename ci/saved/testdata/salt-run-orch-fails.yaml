data:
  lab:
    salt_|-deploy_|-deploy_|-state:
      __id__: deploy
      __jid__: '20261225123820817952'
      __run_num__: 0
      __sls__: orch.fails
      changes:
        out: highstate
        ret:
          web2:
            test_|-health check_|-health check_|-fail_without_changes:
              __id__: health check
              __run_num__: 0
              __sls__: fails_on_web2
              changes: {}
              comment: Failure!
              duration: 1.176
              name: health check
              result: false
              start_time: '12:38:21.545551'
      comment: 'Run failed on minions: web2'
      duration: 954.783
      name: deploy
      result: false
      start_time: '12:38:20.694603'
outputter: highstate
retcode: 1
