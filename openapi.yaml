openapi: 3.0.3
info:
  title: saltproof
  version: "1"
  description: |
    Runs Salt for CI jobs, and answers with a strict pass or fail.

    Input is strict: an unknown or repeated field or query parameter is a 400 that names it.
    A schema gives the form of one value. A rule that it cannot express, such as one between two values,
    is in a description, and breaking it is a 400 too.
    Answers may gain fields. The web pages (`/`, `/login`, `/runs/{id}`) are not part of this contract.
security:
  - bearer: []

paths:
  /v1/runs:
    post:
      operationId: startRun
      summary: Start a run and wait for its verdict
      description: |
        Once a run exists, this never answers with a status that `curl --retry` repeats. Where it
        cannot give a verdict it drops the connection, which never cancels the run.
      parameters:
        - name: Idempotency-Key
          in: header
          description: The same caller, key and request join the run that the key started.
          schema: {type: string, minLength: 1, maxLength: 255}
        - name: Prefer
          in: header
          description: With `respond-async`, and only then, the answer is 202 at once.
          schema: {type: string}
      requestBody:
        required: true
        description: JSON or YAML of at most 1 MiB, whatever the content type says.
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Request"}
            example: {kind: state, target: "web*", sls: [app], pillar: {version: "1.10"}}
          application/yaml:
            schema: {$ref: "#/components/schemas/Request"}
      responses:
        "200":
          description: The run passed. `Accept` chooses the form.
          headers: &started
            Location: {required: true, description: The run., schema: {type: string}}
            Saltproof-Run-Token:
              required: true
              description: A bearer token that follows and cancels this run alone, for seven days.
              schema: {type: string}
          content: &verdict
            application/json: {schema: {$ref: "#/components/schemas/Run"}}
            text/plain: {schema: {type: string}}
            text/markdown: {schema: {type: string}}
            application/xml: {schema: {type: string}}
        "202":
          description: The run exists, and may or may not have finished.
          headers: *started
          content: &run
            application/json: {schema: {$ref: "#/components/schemas/Run"}}
        "424":
          description: The run failed, ended as an error or was canceled.
          headers: *started
          content: *verdict
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422":
          description: The idempotency key started a different request.
          content: &problem
            application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        "429": {$ref: "#/components/responses/TooMany"}
        "503": {$ref: "#/components/responses/Unavailable"}
    get:
      operationId: listRuns
      summary: List the runs that the caller may see, newest first
      parameters:
        - {name: status, in: query, allowEmptyValue: true, schema: {$ref: "#/components/schemas/RunStatus"}}
        - name: name
          in: query
          description: A glob on the run's name. If a run that the caller can see has exactly this name, only that name is found.
          schema: &filterText {type: string, maxLength: 1024, pattern: &noNUL '^[^\x00]*$', description: The limit counts bytes of UTF-8.}
        - name: sls
          in: query
          description: One of the work's SLS is this text, or fits it as a glob. Each `[` must be closed.
          schema: *filterText
        - name: search
          in: query
          description: |
            Words, in any letter case. Each must be part of the name, kind, SLS, function or target, or
            a whole jid, or the first 4 or more characters of the run's id or of `source.commit`.
          schema: *filterText
        - {name: minion, in: query, description: The whole id of a minion that took part., schema: &text {type: string, pattern: *noNUL}}
        - name: minion_status
          in: query
          allowEmptyValue: true
          description: |
            The status of `minion`, or else of any minion, in the work or in `finally`. A minion has
            `passed` only if it passed in each of those in which it took part.
          schema: {type: string, enum: [pending, passed, failed, no_return, not_run, unverified]}
        - name: since
          in: query
          description: Created then or later.
          schema: {$ref: "#/components/schemas/Moment"}
        - name: until
          in: query
          description: Created before then, which must be later than `since`. A date includes its day.
          schema: {$ref: "#/components/schemas/Moment"}
        - {name: caller, in: query, schema: *text}
        - {name: cursor, in: query, description: The `next` of the page before., schema: {type: string, pattern: '^([1-9][0-9]{0,17})?$'}}
        - {name: limit, in: query, allowEmptyValue: true, schema: {type: integer, minimum: 1, maximum: 500, default: 50}}
      responses:
        "200":
          description: One page. Each run's `minions` and `steps` are left empty.
          content:
            application/json:
              schema:
                type: object
                required: [runs]
                properties:
                  runs: {type: array, items: {$ref: "#/components/schemas/Run"}}
                  next:
                    type: string
                    description: |
                      Absent once every run has been looked at. A search stops after 5 s, so a page may be
                      short or empty and still have a `next`.
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooMany"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: getRun
      summary: Read a run
      parameters:
        - name: wait
          in: query
          description: Hold the answer until the run ends or this much time has passed, such as `30s`.
          schema: {$ref: "#/components/schemas/DurationText"}
      responses:
        "200": {description: "The run, whatever its status.", content: *run}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/TooMany"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{id}/verdict:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: getVerdict
      summary: Wait for the verdict, as the POST does
      responses:
        "200": {description: The run passed., content: *verdict}
        "424": {description: The run did not pass., content: *verdict}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/TooMany"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{id}/report.txt:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: getTextReport
      summary: The report for a CI log
      responses:
        "200": {description: Whatever the verdict., content: {text/plain: {schema: {type: string}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Unfinished"}
        "429": {$ref: "#/components/responses/TooMany"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{id}/report.md:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: getMarkdownReport
      summary: The report for a merge request
      responses:
        "200": {description: Whatever the verdict., content: {text/markdown: {schema: {type: string}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Unfinished"}
        "429": {$ref: "#/components/responses/TooMany"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{id}/report.html:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: getHTMLReport
      summary: The run page as one file
      responses:
        "200": {description: Whatever the verdict., content: {text/html: {schema: {type: string}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Unfinished"}
        "429": {$ref: "#/components/responses/TooMany"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{id}/junit.xml:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: getJUnit
      summary: JUnit XML, red exactly when the run did not pass
      responses:
        "200": {description: Whatever the verdict., content: {application/xml: {schema: {type: string}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Unfinished"}
        "429": {$ref: "#/components/responses/TooMany"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{id}/results:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: getResults
      summary: Every result, with every state
      parameters:
        - {name: minion, in: query, description: Only this minion's., schema: *text}
      responses:
        "200":
          description: Whatever the verdict.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Results"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Unfinished"}
        "429": {$ref: "#/components/responses/TooMany"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{id}/events:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: getEvents
      summary: Progress as server-sent events
      parameters:
        - {name: Last-Event-ID, in: header, description: Resume after this event. Empty is the start., schema: {type: string, pattern: '^[0-9]{0,18}$'}}
        - {name: states, in: query, description: "`true` adds the events of type `state`. Without them the ids have gaps.", schema: {type: boolean}}
      responses:
        "200":
          description: |
            Each event has an `id`, and an `Event` as its `data`. A `: heartbeat` comment comes every
            15 s. A whole stream ends with `event: end`, whose data is `{"status": ...}`.
          content:
            text/event-stream:
              schema:
                type: object
                description: The fields of one event of the stream.
                required: [data]
                properties: {id: {type: string}, event: {type: string}, data: {type: string}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/TooMany"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{id}/cancel:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: cancelRun
      summary: Stop a run, and its work in Salt
      description: A caller with `allow.approve` may cancel another caller's run while it waits for an approval.
      parameters:
        - name: force
          in: query
          description: Stop at once, not after the current state. Give it here or in the body. Both at once is a 400.
          schema: {type: boolean}
      requestBody:
        content:
          application/json:
            schema: {type: object, nullable: true, additionalProperties: false, properties: {force: {type: boolean}}}
      responses:
        "200": {description: The run had already finished., content: *run}
        "202": {description: The run is being stopped., content: *run}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/TooMany"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{id}/approve:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: approveRun
      summary: Let another caller's run go on
      description: It takes no body.
      parameters:
        - name: point
          in: query
          description: >-
            Which approval is meant; by default the one that is awaited. With it, the request is safe to send again:
            it cannot approve the next point, and one that has its approval answers 200.
          schema: {$ref: "#/components/schemas/ApprovalPoint"}
      responses:
        "200": {description: The run has the approval., content: *run}
        "202": {description: "The approval is stored, and the run's owner has not taken it up yet.", content: *run}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {description: "The run is not waiting for that approval, or was canceled before it took the approval up.", content: *problem}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/TooMany"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/hooks/{name}:
    post:
      operationId: deliverPush
      summary: Start a hook's request for a push
      description: For the webhooks of GitLab, GitHub and Gitea. The forge's signature of the body stands in for a token.
      security: []
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
      requestBody:
        required: true
        description: The forge's payload, of at most 8 MiB.
        content:
          application/json: {schema: {type: object}}
      responses:
        "200":
          description: The delivery is signed, and is not the newest push to the hook's branch.
          content:
            application/json:
              schema:
                type: object
                required: [started, detail]
                properties:
                  started: {type: boolean, enum: [false]}
                  detail: {type: string}
        "202":
          description: The push has its run, from this delivery or an earlier one.
          headers: {Location: {required: true, description: The run., schema: {type: string}}}
          content: *run
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {description: There is no such hook., content: *problem}
        "413": {description: The body is over 8 MiB., content: *problem}
        "429": {$ref: "#/components/responses/TooMany"}
        "502": {description: The hook could not read its repository. Nothing was started., content: *problem}
        "503": {description: The database or Salt is away. It is safe to deliver the push again., headers: &retry {Retry-After: {required: true, schema: {type: integer}}}, content: *problem}

  /v1/environment:
    get:
      operationId: getEnvironment
      summary: The service's setting `environment`
      security: []
      responses:
        "200":
          description: The label, which is empty if the service has none.
          content:
            application/json:
              schema: {type: object, required: [environment], properties: {environment: {type: string, example: production}}}
        "400": {$ref: "#/components/responses/Invalid"}

  /v1/minions:
    get:
      operationId: pingMinions
      summary: Ping a target, within the caller's minion limit
      parameters:
        - name: target
          in: query
          required: true
          description: One line, as in a request. A glob has no comma, and a list has no empty id.
          schema: {type: string, minLength: 1, pattern: '[^\s]'}
        - {name: target_type, in: query, schema: {$ref: "#/components/schemas/TargetType"}}
      responses:
        "200":
          description: A minion is up only if it answered.
          content:
            application/json:
              schema:
                type: object
                required: [up, down]
                properties:
                  up: {$ref: "#/components/schemas/Strings"}
                  down: {$ref: "#/components/schemas/Strings"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooMany"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/fleet:
    get:
      operationId: listFleet
      summary: Where each minion stands after all state runs, whoever started them
      description: Needs the setting `watch`. The first page waits until the service is up to date with Salt, for 30 s at most.
      parameters:
        - {name: status, in: query, allowEmptyValue: true, schema: {$ref: "#/components/schemas/FleetStatus"}}
        - {name: target, in: query, description: "At most 200 globs on ids, separated by commas. None is empty, and each `[` is closed.", schema: *text}
        - &staleAfter
          name: stale_after
          in: query
          description: How long a result counts, above zero. Days (`7d`), seconds (`90`) or a Go duration (`2h`, `1h30m`).
          schema:
            type: string
            default: 24h
            pattern: '^([1-9][0-9]{0,3}d|(0\.[0-9]{0,3}[1-9]|[1-9][0-9]{0,4}(\.[0-9]+)?)(h|m|s|ms)([0-9]{1,2}[ms]){0,2}|[1-9][0-9]{0,8}s?)?$'
        - {name: cursor, in: query, description: The `next` of the page before., schema: *text}
        - {name: limit, in: query, allowEmptyValue: true, description: A page with many failures ends sooner., schema: {type: integer, minimum: 1, maximum: 10000, default: 10000}}
      responses:
        "200":
          description: The minions that the caller may see, by id, with web2 before web10.
          content:
            application/json:
              schema:
                type: object
                required: [minions]
                properties:
                  minions: {type: array, items: {$ref: "#/components/schemas/FleetMinion"}}
                  next: {type: string, description: Absent on the last page.}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotInFleet"}
        "429": {$ref: "#/components/responses/TooMany"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/fleet/{minion}:
    get:
      operationId: getHistory
      summary: A minion with its history, newest first
      parameters:
        - &minionID {name: minion, in: path, required: true, schema: {type: string}}
        - *staleAfter
        - {name: cursor, in: query, description: The `next` of the page before., schema: {type: string, pattern: '^([0-9]{1,19}-[0-9]{1,19})?$'}}
        - {name: limit, in: query, allowEmptyValue: true, schema: {type: integer, minimum: 1, maximum: 100, default: 20}}
      responses:
        "200":
          description: The runs that the caller may see, and the state runs that saltproof did not start.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/History"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotInFleet"}
        "429": {$ref: "#/components/responses/TooMany"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/fleet/{minion}/dismiss:
    post:
      operationId: dismissFailure
      summary: End a minion's failure in an SLS that will not be applied there again
      parameters:
        - *minionID
        - {name: sls, in: query, required: true, description: The `sls` of one of its failures., schema: {type: string, minLength: 1, pattern: *noNUL}}
      responses:
        "200": {$ref: "#/components/responses/OK"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotInFleet"}
        "429": {$ref: "#/components/responses/TooMany"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /healthz:
    get:
      operationId: getHealth
      summary: The process answers. HEAD works too
      security: []
      responses:
        "200": {$ref: "#/components/responses/OK"}
        "400": {$ref: "#/components/responses/Invalid"}

  /readyz:
    get:
      operationId: getReadiness
      summary: The database and salt-api answer. HEAD works too
      security: []
      responses:
        "200": {$ref: "#/components/responses/OK"}
        "400": {$ref: "#/components/responses/Invalid"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /metrics:
    get:
      operationId: getMetrics
      summary: Prometheus metrics
      security: []
      responses:
        "200": {description: The metrics., content: {text/plain: {schema: {type: string}}}}
        "400": {$ref: "#/components/responses/Invalid"}

  /openapi.yaml:
    get:
      operationId: getContract
      summary: This document
      security: []
      responses:
        "200": {description: The contract., content: {application/yaml: {}}}
        "400": {$ref: "#/components/responses/Invalid"}

components:
  securitySchemes:
    bearer:
      type: http
      scheme: bearer
      description: A caller's static token, an OIDC id token, or a run token.

  parameters:
    id: {name: id, in: path, required: true, schema: {type: string, format: uuid}}

  responses:
    OK:
      description: All is well.
      content:
        application/json:
          schema: {type: object, required: [status], properties: {status: {type: string, enum: [ok]}}}
    Invalid: {description: The input is wrong. `field` says where., content: *problem}
    Unauthorized:
      description: The token is missing or not accepted.
      headers: {WWW-Authenticate: {required: true, schema: {type: string}}}
      content: *problem
    Forbidden: {description: The caller may not do this. `rule` says why., content: *problem}
    NotFound: {description: "There is no such run, or it is another caller's.", content: *problem}
    NotInFleet: {description: "`watch` is off, or there is no such minion or failure that the caller may see.", content: *problem}
    Unfinished: {description: The run has not finished., content: *problem}
    TooLarge: {description: The body is over 1 MiB., content: *problem}
    TooMany:
      description: Too many unfinished runs, or too many bad tokens from this address. Nothing was started.
      headers: *retry
      content: *problem
    Unavailable:
      description: The database, Salt or the token's issuer is away. Nothing was started.
      headers: *retry
      content: *problem

  schemas:
    Strings: {type: array, items: {type: string}}
    Duration:
      description: A Go duration such as `90s`, or seconds. Answers always hold a string.
      oneOf: [{$ref: "#/components/schemas/DurationText"}, {type: number, minimum: 0}]
    DurationText:
      type: string
      description: Seconds (`90`) or a Go duration (`90s`, `1h30m`).
      pattern: '^([0-9]{1,9}(\.[0-9]+)?|([0-9]{1,5}(\.[0-9]+)?h|[0-9]{1,7}(\.[0-9]+)?(m|s|ms|us|µs|ns)){1,4})$'
    Moment:
      type: string
      description: A time ago (`90m`, `24h`, `7d`), a date in UTC (`2026-03-04`) or an RFC 3339 time, from 1970 on. Empty is no filter.
      pattern: '^\s*([0-9]{1,4}d|0|([0-9.]+(h|m|s|ms|us|µs|ns))+|[0-9]{4}-[0-9]{2}-[0-9]{2}(T[0-9:.]+(Z|[+-][0-9:]+))?)?\s*$'
    Amount:
      description: A count of minions, or a share such as `25%`.
      oneOf: [{type: integer, minimum: 0}, {type: string, pattern: '^([0-9]+|0*(100|[0-9]{1,2})%)$'}]
    RunStatus: {type: string, enum: [queued, running, passed, failed, error, canceled]}
    ApprovalPoint: {type: string, enum: [start, canary]}
    TargetType:
      type: string
      description: >-
        Salt's matcher. `glob` by default, and `list` if the target is an array. Salt's `compound_pillar_exact`
        is refused, because minions have no matcher for it.
      enum: [glob, list, pcre, grain, grain_pcre, pillar, pillar_pcre, pillar_exact, compound, nodegroup, ipcidr, range]

    Problem:
      type: object
      required: [title, status, code, detail]
      properties:
        title: {type: string}
        status: {type: integer}
        code:
          type: string
          enum: [invalid, unauthorized, forbidden, not_found, no_route, unfinished, too_large, key_reused, too_many_runs,
            too_many_bad_tokens, database_unavailable, salt_unavailable, issuer_unavailable, forge_unavailable, not_ready,
            not_awaiting_approval, watch_off, internal]
        detail: {type: string, description: The cause and the next step.}
        field: {type: string, description: "The field, query parameter or header to blame.", example: "finally.sls[0]"}
        rule: {type: string, example: allow.sls}

    Request:
      type: object
      description: >-
        A field that does not fit the kind is refused, and so is a request without what its kind needs: `target`, `sls`,
        `function` or `jid`. The manual's page on requests has every rule. In answers, secrets are masked.
      additionalProperties: false
      properties:
        kind: {type: string, enum: [state, highstate, orchestration, function, runner, job], default: state}
        target:
          description: For state, highstate and function. Answers hold a list joined with commas.
          oneOf: [{type: string}, {$ref: "#/components/schemas/Strings"}]
        target_type: {$ref: "#/components/schemas/TargetType"}
        sls:
          description: For state and orchestration. Never empty.
          oneOf: [{type: string}, {$ref: "#/components/schemas/Strings"}]
        pillar: {type: object, additionalProperties: true}
        saltenv: {type: string}
        pillarenv: {type: string}
        exclude:
          oneOf:
            - type: string
            - type: array
              items:
                oneOf:
                  - type: string
                  - {type: object, additionalProperties: false, properties: {sls: {type: string}, id: {type: string}}}
        test: {type: boolean, description: A dry run.}
        function: {type: string, description: For function and runner.}
        args: {type: array, items: {nullable: true}}
        kwargs: {type: object, additionalProperties: true}
        jid: {type: string, description: "For job: the Salt job to judge."}
        timeout: {$ref: "#/components/schemas/Duration"}
        on_timeout: {type: string, enum: [leave, stop], description: Whether a timeout stops the work in Salt.}
        silence: {$ref: "#/components/schemas/Duration"}
        expect:
          type: object
          description: Tightens the verdict.
          additionalProperties: false
          properties:
            minions: {$ref: "#/components/schemas/Strings"}
            min_minions: {type: integer}
            no_changes: {type: boolean}
            ignore_changes: {$ref: "#/components/schemas/Strings"}
            returns:
              nullable: true
              description: For kinds function and runner. Any JSON value, null too. The return must equal it or, for a map, contain it.
            files:
              type: object
              description: Paths in the saltenv, each with the SHA-256 of what Salt must serve there, or null if it must serve nothing.
              minProperties: 1
              maxProperties: 50
              additionalProperties: {type: string, nullable: true}
        allow:
          type: object
          description: Loosens the verdict. The report shows each loosening.
          additionalProperties: false
          properties:
            missing: {$ref: "#/components/schemas/Strings"}
            failures: {$ref: "#/components/schemas/Amount"}
            empty: {type: boolean}
            false_return: {type: boolean}
            unverified: {type: boolean}
        secrets: {$ref: "#/components/schemas/Strings"}
        show_diffs: {type: boolean}
        name: {type: string, description: A stable label for JUnit and Slack.}
        source:
          type: object
          description: The CI job, as the caller describes it. Nothing here is verified.
          additionalProperties: false
          properties:
            url: {type: string}
            project: {type: string}
            ref: {type: string}
            commit: {type: string}
            user: {type: string}
        batch: {$ref: "#/components/schemas/Amount"}
        canary: {$ref: "#/components/schemas/Amount"}
        batch_wait: {$ref: "#/components/schemas/Duration"}
        subset: {$ref: "#/components/schemas/Amount"}
        require_up: {type: boolean}
        refresh: {type: boolean}
        lock: {type: string, description: Runs with the same lock go one at a time.}
        busy_wait: {$ref: "#/components/schemas/Duration"}
        check_idempotent: {type: boolean}
        await_restart:
          type: object
          additionalProperties: false
          required: [after]
          properties:
            after: {type: string, description: A glob on the ids of the states after whose change a minion restarts.}
            within: {$ref: "#/components/schemas/Duration"}
        approval: {$ref: "#/components/schemas/ApprovalPoint"}
        approval_wait: {$ref: "#/components/schemas/Duration"}
        retry_of: {type: string, format: uuid, description: A finished run of the same work and the same caller.}
        retry_for: {$ref: "#/components/schemas/Duration"}
        before_wave: {$ref: "#/components/schemas/Request"}
        after_wave: {$ref: "#/components/schemas/Request"}
        rollback: {$ref: "#/components/schemas/Request"}
        finally: {$ref: "#/components/schemas/Request"}

    Outcome:
      type: object
      required: [status, passed, summary, minions, steps, warnings]
      properties: &outcome
        status: {$ref: "#/components/schemas/RunStatus"}
        passed: {type: boolean, description: True for the status `passed` alone.}
        reason: {$ref: "#/components/schemas/Reason"}
        summary: {$ref: "#/components/schemas/Summary"}
        minions:
          type: array
          description: Sorted by id. In an orchestration, each minion's worst status across the steps.
          items: {$ref: "#/components/schemas/Minion"}
        steps: {type: array, items: {$ref: "#/components/schemas/Step"}}
        warnings: {$ref: "#/components/schemas/Strings"}

    Run:
      type: object
      required: [id, status, passed, summary, minions, steps, warnings, jids, caller, created_at, request, links]
      properties:
        <<: *outcome
        id: {type: string, format: uuid}
        stages: {type: array, items: {$ref: "#/components/schemas/Stage"}}
        rollback: {$ref: "#/components/schemas/Outcome"}
        finally: {$ref: "#/components/schemas/Outcome"}
        awaiting_approval: {type: boolean, description: The last of `approvals` has not been given. The status stays `queued` or `running`.}
        approvals: {type: array, items: {$ref: "#/components/schemas/Approval"}}
        progress:
          type: array
          description: The minions that are working and have finished a state, at most 50. No verdict depends on it.
          items:
            type: object
            required: [minion, done, total]
            properties:
              minion: {type: string}
              done: {type: integer}
              total: {type: integer}
              id: {type: string, description: The last state that finished. Absent where it could yet turn out to hold a secret.}
              sls: {type: string}
        passed_earlier:
          type: array
          description: The minions that a retry leaves alone, as they passed in the runs before it. Absent in a list of runs.
          items: {type: string}
        push: {$ref: "#/components/schemas/Push"}
        environment: {type: string, description: "The service's label when it took the run, if it had one."}
        jids: {$ref: "#/components/schemas/Strings"}
        waiting_for: {type: string, description: The run that holds the lock. Knowing its id gives no access to it.}
        caller: {type: string}
        created_at: {type: string, format: date-time}
        started_at: {type: string, format: date-time}
        finished_at: {type: string, format: date-time}
        request: {$ref: "#/components/schemas/Request"}
        links:
          type: object
          required: [self, verdict, events, report, markdown, html, junit, results, page]
          properties:
            self: {type: string}
            verdict: {type: string}
            events: {type: string}
            report: {type: string}
            markdown: {type: string}
            html: {type: string}
            junit: {type: string}
            results: {type: string}
            page: {type: string, description: Signed. It opens this run without a token until the run is 14 days old.}

    Approval:
      type: object
      required: [point, until]
      properties:
        point: {$ref: "#/components/schemas/ApprovalPoint"}
        until: {type: string, format: date-time, description: The run is canceled if nobody has approved by then.}
        by: {type: string, description: The caller who approved.}
        at: {type: string, format: date-time}

    Push:
      type: object
      description: The push for which a hook started the run.
      required: [hook, before, after, digest]
      properties:
        hook: {type: string}
        before: {type: string, description: The commit at which the branch was.}
        after: {type: string, description: The commit that was pushed.}
        digest: {type: string, description: The SHA-256 of the delivery's body.}

    Reason:
      type: object
      required: [code, message]
      properties:
        code: {type: string, example: minions_failed}
        message: {type: string}
        lead: {type: string, description: "If present, the message is this, a colon and a space, and then Salt's output."}
        sums_up: {type: boolean, description: "The cause is in the reasons of minions or steps, which the message only counts or repeats."}

    Summary:
      type: object
      description: Counts of minions. `changed` and `tolerated` overlap with the statuses.
      required: [total, passed, failed, no_return, not_run, pending, changed, tolerated]
      properties:
        total: {type: integer}
        passed: {type: integer}
        failed: {type: integer}
        no_return: {type: integer}
        not_run: {type: integer}
        pending: {type: integer}
        changed: {type: integer}
        tolerated: {type: integer}

    Minion:
      type: object
      description: In a run, a reason's message is shortened to 400 bytes. A result has the whole one.
      required: [id, status, counts]
      properties: &minion
        id: {type: string}
        status: {type: string, enum: [pending, passed, failed, no_return, not_run, unverified]}
        reason: {$ref: "#/components/schemas/Reason"}
        tolerated: {type: boolean, description: "Until the run ends, this holds only so far."}
        tolerated_by:
          type: string
          enum: [allow.missing, allow.failures, allow.unverified, step, left_alone]
          description: >-
            `step` is the step's own `allow_fail`, `fail_minions` or `expect_minions`. `left_alone` is a minion that got none
            of the request, as it may still be working. Absent in a run that an earlier release judged.
        effect: {type: string, enum: [applied, partial, untouched, unknown], description: "What the work did there, before any rollback."}
        may_be_working: {type: boolean, description: "It may still be running a job of this run, or begin one."}
        drained: {type: boolean, description: "`before_wave` ran for it, or may have, and its wave did not pass there."}
        counts: &counts
          type: object
          required: [states, passed, failed, not_run, changed]
          properties:
            states: {type: integer}
            passed: {type: integer}
            failed: {type: integer}
            not_run: {type: integer}
            changed: {type: integer}

    Step:
      type: object
      description: One state of an orchestration, or a runner.
      required: [number, id, function, status, summary, start_ms, duration_ms]
      properties:
        number: {type: integer}
        parent: {type: integer, description: The step that started this one's orchestration.}
        id: {type: string}
        name: {type: string}
        function: {type: string}
        sls: {type: string}
        target: {type: string}
        status: {type: string, enum: [running, passed, failed, not_run, unverified]}
        reason: {$ref: "#/components/schemas/Reason"}
        summary: {$ref: "#/components/schemas/Summary"}
        jids: {$ref: "#/components/schemas/Strings"}
        changed: {type: boolean}
        skipped: {type: boolean}
        planned: {type: boolean}
        tolerated: {type: boolean}
        unnamed: {type: boolean, description: "Salt has not given the step's id yet, and `id` is the function that it calls."}
        overruled: {type: string, description: Why Salt's own result for the step is not saltproof's.}
        blocked_by: {type: array, items: {type: integer}}
        after_failure: {type: integer}
        start_ms: {type: number}
        duration_ms: {type: number}

    Stage:
      type: object
      description: One part of a rollout.
      required: [name, status, minions]
      properties:
        name: {type: string, example: wave 2}
        kind: {type: string, description: Absent for the work itself., example: after_wave}
        wave: {type: string, description: The name of the work's stage to which it belongs.}
        rollback: {type: boolean}
        finally: {type: boolean}
        status: {type: string, enum: [pending, running, passed, failed, error, canceled, not_run]}
        minions: {type: integer}

    Results:
      type: object
      required: [id, status, passed, results]
      properties:
        id: {type: string, format: uuid}
        status: {$ref: "#/components/schemas/RunStatus"}
        passed: {type: boolean}
        reason: {$ref: "#/components/schemas/Reason"}
        environment: {type: string}
        results: {type: array, items: {$ref: "#/components/schemas/Result"}}

    Result:
      type: object
      description: One minion's answer to one job. What a step did on the master has an empty id.
      required: [id, status, counts]
      properties:
        <<: *minion
        finally: {type: boolean}
        rollback: {type: boolean}
        stage: {type: string}
        wave: {type: string, description: For `before_wave` and `after_wave`.}
        restart_due: {type: boolean, description: "`await_restart` waits for the minion after this result."}
        unexpected_changes:
          type: array
          description: The indexes in `states` of the changes that `expect.no_changes` or `check_idempotent` refused.
          items: {type: integer}
        step: {type: integer}
        jid: {type: string}
        retcode: {type: integer}
        duration_ms: {type: number}
        warnings: {$ref: "#/components/schemas/Strings"}
        states: {type: array, items: {$ref: "#/components/schemas/State"}}
        return: {nullable: true, description: Whatever came back that is not state results.}

    State:
      type: object
      required: [id, function, status]
      properties:
        id: {type: string}
        name: {type: string}
        function: {type: string}
        sls: {type: string}
        status: {type: string, enum: [passed, failed, not_run]}
        changed: {type: boolean}
        comment: {type: string}
        changes: {nullable: true}
        duration_ms: {type: number}

    FleetStatus: {type: string, enum: [failed, stale, passed]}

    FleetMinion:
      type: object
      required: [id, status]
      properties: &fleetMinion
        id: {type: string}
        status: {$ref: "#/components/schemas/FleetStatus"}
        reason: {$ref: "#/components/schemas/Reason"}
        since: {type: string, format: date-time, description: When it got this status.}
        environment: {type: string, description: "The service's label, if it has one."}
        last_seen: {type: string, format: date-time, description: Its latest real result. Absent if it has none.}
        failures: {type: array, description: Only for callers who may read other people's results., items: {$ref: "#/components/schemas/Failure"}}

    Failure:
      type: object
      description: An SLS whose latest real result on the minion did not pass.
      required: [sls, reason, since, at, jid]
      properties:
        sls: {type: string, description: "Where no SLS is known, the work, such as `highstate`."}
        state: {type: string, description: The id of the first state that failed.}
        reason: {$ref: "#/components/schemas/Reason"}
        since: {type: string, format: date-time}
        at: {type: string, format: date-time, description: Of the latest result.}
        jid: {type: string}
        run: {type: string, description: "The id of saltproof's run, if the job was one."}

    History:
      type: object
      description: A minion whose key is not accepted has no `status`.
      required: [id, history]
      properties:
        <<: *fleetMinion
        history: {type: array, items: {$ref: "#/components/schemas/HistoryEntry"}}
        next: {type: string, description: Absent on the last page.}

    HistoryEntry:
      type: object
      required: [at, status, origin, work, counts]
      properties:
        at: {type: string, format: date-time}
        status: {type: string, enum: [pending, passed, failed, no_return, not_run, unverified], description: The minion's own.}
        reason: {$ref: "#/components/schemas/Reason"}
        origin: {type: string, enum: [run, schedule, salt-call, job, job_cache, dismissal]}
        by: {type: string, description: "The caller, the Salt user or the schedule's name."}
        work: {type: string}
        dry_run: {type: boolean}
        jid: {type: string}
        run: {type: string}
        counts: *counts
        states: {type: array, description: "Those that failed, changed or did not run. A run's are in its results.", items: {$ref: "#/components/schemas/State"}}

    Event:
      type: object
      required: [seq, at, type, status, done, total]
      properties:
        seq: {type: integer}
        at: {type: string, format: date-time}
        type: {type: string, enum: [run, stage, step, minion, state], description: "A `state` has the minion as its `name`, and its progress in words as its `message`."}
        name: {type: string}
        kind: {type: string, description: "Of a stage, as in `Stage`."}
        status: {type: string}
        message: {type: string}
        done: {type: integer}
        total: {type: integer}
