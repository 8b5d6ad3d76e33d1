openapi: 3.0.3
info:
  title: heed
  version: "1"
  description: |
    The API of a heed fleet. Any scheduler answers. Every call is safe to repeat, so on 503, or
    with no answer, send it again. Readers must expect new fields, classes and codes.
security:
  - token: []

paths:
  /v1/jobs:
    get:
      operationId: listJobs
      summary: List the jobs, by name.
      parameters: [{$ref: "#/components/parameters/after"}, {$ref: "#/components/parameters/limit"}]
      responses:
        "200":
          description: A page of jobs.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Job"}}
                  next: {type: string, description: The value of `after` for the next page. Absent on the last.}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: openJob
      summary: Create a job, or attach to the one of that name. It cannot finish until it is sealed.
      description: Rules, a deadline or a priority, if given, replace those that the job has.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Spec"}}}
      responses:
        "200": {$ref: "#/components/responses/Job"}
        "201": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{job}:
    parameters: [{$ref: "#/components/parameters/job"}]
    get:
      operationId: getJob
      summary: A job's progress.
      responses:
        "200": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteJob
      summary: Remove a job that has finished, been cancelled or is damaged, with its record and its bodies.
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{job}/input:
    parameters: [{$ref: "#/components/parameters/job"}]
    post:
      operationId: addInput
      summary: Add a list, in any form that heed reads. Fetching starts while it is still being sent.
      description: The form is told from the content. If the list is refused part way, the job may keep its earlier rows.
      parameters:
        - {$ref: "#/components/parameters/list"}
        - {$ref: "#/components/parameters/shard"}
        - {name: url_column, in: query, schema: {type: string}, description: "A table's column of URLs, when it has several."}
        - {name: sheet, in: query, schema: {type: string}, description: The sheet to read in a workbook.}
        - {name: encoding, in: query, schema: {type: string}, description: "The text's encoding, such as windows-1250."}
      requestBody:
        required: true
        description: At most 4 GiB.
        content: {"*/*": {schema: {type: string, format: binary}}}
      responses:
        "200": {$ref: "#/components/responses/Added"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{job}/rows:
    parameters: [{$ref: "#/components/parameters/job"}]
    post:
      operationId: addRows
      summary: Add rows that the client has read from its lists, as `heed run` does. Most programs want `input`.
      parameters: [{$ref: "#/components/parameters/list"}, {$ref: "#/components/parameters/shard"}]
      requestBody:
        required: true
        description: A row on each line, and at most 128 MiB.
        content: {application/x-ndjson: {schema: {$ref: "#/components/schemas/Row"}}}
      responses:
        "200": {$ref: "#/components/responses/Added"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{job}/seal:
    parameters: [{$ref: "#/components/parameters/job"}]
    post:
      operationId: sealJob
      summary: Say that a job has all its input, so that it can finish.
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{job}/cancel:
    parameters: [{$ref: "#/components/parameters/job"}]
    post:
      operationId: cancelJob
      summary: End a job. The tasks that it has left are excluded.
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{job}/flush:
    parameters: [{$ref: "#/components/parameters/job"}]
    post:
      operationId: flushJob
      summary: Return once all that has happened to a job is among its objects.
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{job}/verify:
    parameters: [{$ref: "#/components/parameters/job"}]
    post:
      operationId: verifyJob
      summary: Read a job's input and journal through. If an object is missing, cut or altered, the job becomes damaged.
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{job}/retry:
    parameters: [{$ref: "#/components/parameters/job"}]
    post:
      operationId: retryJob
      summary: Give failed tasks a new round of attempts, except those with the code outcome_unknown.
      parameters:
        - {name: source, in: query, schema: {type: string}, description: Only this source's.}
        - {name: class, in: query, schema: {type: string}, description: Only those that failed with this class.}
      responses:
        "200":
          description: How many are tried again.
          content: {application/json: {schema: {$ref: "#/components/schemas/Retried"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{job}/waits:
    parameters: [{$ref: "#/components/parameters/job"}]
    get:
      operationId: listWaits
      summary: What each waiting source of a job waits for.
      responses:
        "200":
          description: At most 10,000 waits.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Wait"}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{job}/results:
    parameters: [{$ref: "#/components/parameters/job"}]
    get:
      operationId: streamResults
      summary: A line for each task, as the job stands now. Ended tasks come first, in the order they ended.
      description: If the stream cannot be finished, the connection is broken.
      responses:
        "200":
          description: The lines of results.jsonl, with bodies given by URL.
          content: {application/x-ndjson: {schema: {$ref: "#/components/schemas/Result"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{job}/objects:
    parameters: [{$ref: "#/components/parameters/job"}]
    get:
      operationId: listObjects
      summary: The keys and sizes of a job's objects in the store, in byte order.
      parameters:
        - {name: prefix, in: query, schema: {type: string}}
      responses:
        "200":
          description: A line for each object.
          content: {application/x-ndjson: {schema: {$ref: "#/components/schemas/Object"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{job}/objects/{key}:
    parameters:
      - {$ref: "#/components/parameters/job"}
      - name: key
        in: path
        required: true
        schema: {type: string}
        description: What follows jobs/JOB/ in the object's URL. Its slashes may be escaped or not.
    get:
      operationId: getObject
      summary: An object, or a part of one, such as a result's body.
      parameters:
        - {name: offset, in: query, schema: {type: integer, format: int64, minimum: 0}}
        - {name: length, in: query, schema: {type: integer, format: int64, minimum: 0}}
      responses:
        "200":
          description: Its bytes.
          content: {application/octet-stream: {schema: {type: string, format: binary}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{job}/earlier/{index}/{object}:
    parameters:
      - {$ref: "#/components/parameters/job"}
      - {name: index, in: path, required: true, schema: {type: string}}
      - {name: object, in: path, required: true, schema: {type: string}}
    put:
      operationId: putEarlier
      summary: Stores up to 8 MiB of the index that `heed run --since` makes of an earlier delivery.
      requestBody:
        content: {application/octet-stream: {schema: {type: string, format: binary}}}
      responses:
        "204": {description: It is stored.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{job}/baseline/{object}:
    parameters:
      - {$ref: "#/components/parameters/job"}
      - {name: object, in: path, required: true, schema: {type: string, enum: [known.jsonl.zst, watermarks.jsonl, accept, ready]}}
    put:
      operationId: putBaseline
      summary: Store a file of the delivery that the job's records are compared with, as `heed run --series` does.
      description: An empty `accept` stands for `--accept-changes`. An empty `ready` comes last, and alone for a first run.
      requestBody:
        description: At most 4 GiB, with a Content-Length.
        content: {"*/*": {schema: {type: string, format: binary}}}
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/schedules:
    get:
      operationId: listSchedules
      summary: List the schedules, by name.
      parameters: [{$ref: "#/components/parameters/after"}, {$ref: "#/components/parameters/limit"}]
      responses:
        "200":
          description: A page of schedules.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Schedule"}}
                  next: {type: string, description: The value of `after` for the next page. Absent on the last.}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: addSchedule
      summary: Create a schedule, or replace the list and settings of the one of that name. That keeps its jobs and its known records.
      requestBody:
        required: true
        description: At most 128 MiB.
        content: {application/json: {schema: {$ref: "#/components/schemas/NewSchedule"}}}
      responses:
        "200": {$ref: "#/components/responses/Schedule"}
        "201": {$ref: "#/components/responses/Schedule"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/schedules/{schedule}:
    parameters: [{$ref: "#/components/parameters/schedule"}]
    get:
      operationId: getSchedule
      summary: A schedule's next tick and latest jobs.
      responses:
        "200": {$ref: "#/components/responses/Schedule"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: removeSchedule
      summary: Remove a schedule, with its list and its known records. Its jobs stay.
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/schedules/{schedule}/run:
    parameters: [{$ref: "#/components/parameters/schedule"}]
    post:
      operationId: runSchedule
      summary: Start a schedule's next job now. It is a conflict while the job before is running.
      parameters:
        - {name: accept_changes, in: query, schema: {type: boolean}, description: Report what was lost all at once as true changes.}
      responses:
        "201": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/store:
    get:
      operationId: getStore
      summary: Where the fleet's store is.
      responses:
        "200":
          description: The store.
          content: {application/json: {schema: {$ref: "#/components/schemas/StoreInfo"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/groups:
    get:
      operationId: listGroups
      summary: List the groups of sources, by name. The routes for one source take a group's name too.
      responses:
        "200":
          description: Every group that is declared, in use or remembered.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Group"}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sources:
    get:
      operationId: listSources
      summary: List the sources, by name.
      parameters: [{$ref: "#/components/parameters/after"}, {$ref: "#/components/parameters/limit"}]
      responses:
        "200":
          description: A page of sources.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Source"}}
                  next: {type: string, description: The value of `after` for the next page. Absent on the last.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sources/{source}:
    parameters: [{$ref: "#/components/parameters/source"}]
    get:
      operationId: getSource
      summary: The state of one source's controls.
      responses:
        "200":
          description: The source.
          content: {application/json: {schema: {$ref: "#/components/schemas/Source"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sources/{source}/pause:
    parameters: [{$ref: "#/components/parameters/source"}]
    post:
      operationId: pauseSource
      summary: Stop all requests to a source, until it is resumed.
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sources/{source}/resume:
    parameters: [{$ref: "#/components/parameters/source"}]
    post:
      operationId: resumeSource
      summary: Undo a pause. A wait that the source's server asked for still holds.
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sources/{source}/forget:
    parameters: [{$ref: "#/components/parameters/source"}]
    post:
      operationId: forgetSource
      summary: Drop the limits that were learned of a source.
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/permits:
    post:
      operationId: askPermit
      summary: Wait for a turn and a slot at a URL's source, for a request that the caller sends itself.
      description: Each call takes a turn of its own. A permit that is never reported keeps its slot until it expires.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Ask"}}}
      responses:
        "201":
          description: Send the request now, and then report.
          content: {application/json: {schema: {$ref: "#/components/schemas/Grant"}}}
        "429":
          description: No turn came within wait_ms, or none can.
          headers: {Retry-After: {schema: {type: integer}, description: retry_after_ms in whole seconds.}}
          content: {application/json: {schema: {$ref: "#/components/schemas/NoTurn"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/permits/{permit}:
    parameters: [{name: permit, in: path, required: true, schema: {type: string}, description: A grant's id.}]
    post:
      operationId: reportPermit
      summary: Say what came back, free the slot, and get the verdict and the decision.
      description: A wait that the answer asks for has paused the whole fleet by the time this returns.
      requestBody:
        required: true
        description: At most 4 MiB.
        content: {application/json: {schema: {$ref: "#/components/schemas/Report"}}}
      responses:
        "200":
          description: The ruling.
          content: {application/json: {schema: {$ref: "#/components/schemas/Ruling"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/fleet:
    get:
      operationId: getFleet
      summary: The workers, and how many of their slots could be used now.
      responses:
        "200":
          description: The fleet.
          content: {application/json: {schema: {$ref: "#/components/schemas/Fleet"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/incidents:
    get:
      operationId: listIncidents
      summary: The incidents that are going on, those that hold up most tasks first.
      responses:
        "200":
          description: All of them.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Incident"}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/openapi.yaml:
    get:
      operationId: describe
      summary: This description.
      responses:
        "200":
          description: OpenAPI 3.0.
          content: {application/yaml: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: One from HEED_TOKEN can do everything. One from HEED_READ_TOKEN can only GET, and of a job's objects only those under packs/.

  parameters:
    job: {name: job, in: path, required: true, schema: {$ref: "#/components/schemas/JobName"}}
    source: {name: source, in: path, required: true, schema: {type: string}}
    schedule: {name: schedule, in: path, required: true, schema: {type: string}}
    after: {name: after, in: query, schema: {type: string}, description: Start after this name.}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    shard: {name: shard, in: query, schema: {type: string}, description: "I/N, from 1: keep only the sources that fall to this shard."}
    list:
      name: list
      in: query
      schema: {type: string}
      description: >-
        Any name, shared by the requests that are parts of one list. A task is fetched once however
        often it is given, but a repeat is reported as a duplicate only within one list.

  responses:
    Done: {description: Done.}
    Job:
      description: The job.
      content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}
    Schedule:
      description: The schedule.
      content: {application/json: {schema: {$ref: "#/components/schemas/Schedule"}}}
    Added:
      description: The rows are stored durably.
      content: {application/json: {schema: {$ref: "#/components/schemas/Added"}}}
    Problem:
      description: A refusal.
      content: {application/json: {schema: {$ref: "#/components/schemas/Problem"}}}

  schemas:
    JobName: {type: string, pattern: "^[A-Za-z0-9]([A-Za-z0-9._-]{0,126}[A-Za-z0-9_-])?$"}
    Time: {type: string, format: date-time}

    Problem:
      type: object
      required: [code, message]
      properties:
        code:
          type: string
          description: >-
            invalid or invalid_key (400), unauthorized (401), forbidden or robots_disallowed (403), no_job, no_source, no_schedule or no_object (404),
            conflict or damaged (409), too_large (413), internal (500), unavailable (503), full (507).
        message: {type: string}

    Spec:
      type: object
      required: [name]
      additionalProperties: false
      properties:
        name: {$ref: "#/components/schemas/JobName"}
        rules: {type: string, description: "A config in YAML that holds only expect, extract, follow, paginate and browser."}
        since: {type: string, description: "The index of the delivery that the job refreshes, once all of it is stored."}
        deadline: {$ref: "#/components/schemas/Time"}
        priority: {type: integer, description: "At a source that jobs share, the higher goes first, and equals take turns. A new job has 0."}

    Row:
      type: object
      required: [task]
      properties:
        task:
          type: object
          properties:
            url: {type: string}
            method: {type: string}
            headers: {type: object, additionalProperties: {type: array, items: {type: string}}}
            body: {type: string}
            key: {type: string, description: The idempotency key.}
            priority: {type: integer}
            location: {type: string}
            deadline: {type: integer, format: int64, description: Nanoseconds from the first attempt.}
            no_retry: {type: boolean}
            meta: {}
        line: {type: integer}
        mark:
          type: object
          description: The task's watermark so far, from watermarks.jsonl. It is sent if the task's rules have a watermark of that field.
          properties: {field: {type: string}, value: {}}
        problem: {type: string, description: Why the line is no task. It becomes a failed result.}
        id: {type: string, description: Read only with `problem`. A task's own is worked out from the task.}

    Added:
      type: object
      required: [rows]
      properties:
        rows: {type: integer, description: "The rows read, with duplicates and those of other shards."}
        notices: {type: array, items: {type: string}, description: The first few headings skipped and guesses made.}

    NewSchedule:
      type: object
      required: [name, cron]
      description: It has one of `list` and `rows`.
      properties:
        name: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$", description: No job may have it.}
        cron: {type: string, description: "Five fields, such as `0 3 * * *`; or `@daily`, `@every 6h` and the like."}
        tz: {type: string, description: "A zone such as Europe/Berlin. UTC by default."}
        rules: {type: string, description: "Each job's own rules, as YAML."}
        shard: {type: string, description: "I/N, from 1: keep only the sources that fall to this shard."}
        keep: {type: integer, minimum: 0, description: How many of its jobs to keep. All by default.}
        list: {type: string, description: "The list, in any text form that heed reads."}
        rows: {type: array, items: {$ref: "#/components/schemas/Row"}}

    Schedule:
      type: object
      required: [name, cron, rows]
      properties:
        name: {type: string}
        cron: {type: string}
        tz: {type: string}
        rules: {type: string}
        shard: {type: string}
        keep: {type: integer}
        rows: {type: integer, description: The rows in its list.}
        next: {$ref: "#/components/schemas/Time"}
        jobs: {type: array, items: {$ref: "#/components/schemas/ScheduledJob"}, description: "Its latest 20, oldest first."}
        skipped: {$ref: "#/components/schemas/Skipped"}
        error: {type: string, description: Why it is held up.}

    ScheduledJob:
      type: object
      required: [name, tick]
      description: It has `finished` and what follows once it has ended and been compared.
      properties:
        name: {$ref: "#/components/schemas/JobName"}
        tick: {$ref: "#/components/schemas/Time"}
        finished: {$ref: "#/components/schemas/Time"}
        record_changes: {$ref: "#/components/schemas/RecordChanges"}
        warnings: {type: array, items: {$ref: "#/components/schemas/Warning"}}

    RecordChanges:
      type: object
      description: How the records differ from those of the run before. A job of a series has it once it has ended and been compared.
      properties:
        new: {type: integer}
        changed: {type: integer}
        gone: {type: integer}
        unchanged: {type: integer}
        unverified: {type: integer}

    Skipped:
      type: object
      description: The ticks that started no job, since the one before was still running.
      properties:
        ticks: {type: integer}
        last: {$ref: "#/components/schemas/Time"}
        reason: {type: string}

    Retried:
      type: object
      required: [retried]
      properties:
        retried: {type: integer}

    StoreInfo:
      type: object
      required: [url]
      properties:
        url: {type: string, description: What starts the URL of every object.}

    Object:
      type: object
      required: [key]
      properties:
        key: {type: string}
        size: {type: integer, description: In bytes.}

    Job:
      type: object
      required: [name, state, discovered, completed, failed, excluded, deferred, in_flight, attempts]
      properties:
        name: {$ref: "#/components/schemas/JobName"}
        state: {type: string, enum: [running, finished, cancelled, damaged]}
        reason: {type: string, description: Why it is damaged. It names the object in the store.}
        schedule: {type: string, description: "The schedule that started it, if one did."}
        priority: {type: integer}
        created: {$ref: "#/components/schemas/Time"}
        finished: {$ref: "#/components/schemas/Time"}
        deadline: {$ref: "#/components/schemas/Time"}
        receiving: {type: boolean, description: "More input may come, so it cannot finish until it is sealed."}
        discovered: {type: integer, description: The sum of the next four.}
        completed: {type: integer}
        failed: {type: integer}
        excluded: {type: integer}
        deferred: {type: integer, description: "Every task that has not ended, in flight or not."}
        in_flight: {type: integer}
        probes: {type: integer, description: Those in flight that were released to a held source.}
        attempts: {type: integer}
        downloading:
          type: object
          description: The bodies over a MiB that are arriving, with their bytes. There is a total if each one's length is known.
          properties: {bodies: {type: integer}, received: {type: integer}, total: {type: integer}}
        last_progress: {$ref: "#/components/schemas/Time"}
        next_try: {$ref: "#/components/schemas/Time"}
        forecast_ms: {type: integer, format: int64, description: The time left at the present pace.}
        at_least_ms: {type: integer, format: int64, description: "In place of a forecast, while some tasks have a wait whose end is not known."}
        waits: {type: array, items: {$ref: "#/components/schemas/Wait"}, description: The few that hold the most tasks.}
        stalled: {$ref: "#/components/schemas/Wait"}
        warnings:
          type: array
          description: What the job may have missed so far, as in summary.json.
          items: {$ref: "#/components/schemas/Warning"}
        record_changes: {$ref: "#/components/schemas/RecordChanges"}

    Warning:
      type: object
      required: [code, count, reason, url]
      properties: {code: {type: string}, rule: {type: string}, count: {type: integer}, reason: {type: string}, url: {type: string}}

    Wait:
      type: object
      required: [code, reason]
      properties:
        source: {type: string}
        code: {type: string}
        reason: {type: string}
        until: {$ref: "#/components/schemas/Time"}
        tasks: {type: integer}
        target: {type: string, description: "The source that holds the tasks up, if they were redirected to it."}
        group: {type: string, description: "The group that holds the tasks up, if the wait is a group's."}
        sample: {$ref: "#/components/schemas/Sample"}

    Incident:
      type: object
      required: [kind, source, reason, queued]
      properties:
        kind: {type: string, description: That of its alert.}
        source: {type: string}
        route: {type: string}
        reason: {type: string}
        jobs: {type: array, items: {type: string}, description: The jobs that it holds up.}
        queued: {type: integer, description: How many of their tasks.}
        since: {$ref: "#/components/schemas/Time"}
        next_probe: {$ref: "#/components/schemas/Time"}
        sample: {$ref: "#/components/schemas/Sample"}

    Sample:
      type: object
      description: One failed request that stands for many.
      properties:
        at: {$ref: "#/components/schemas/Time"}
        job: {type: string}
        id: {type: string}
        url: {type: string}
        status: {type: integer}
        class: {type: string}
        reason: {type: string}
        trace_id: {type: string}

    Result:
      type: object
      required: [id, url, outcome, attempts]
      properties:
        id: {type: string}
        url: {type: string}
        outcome: {type: string, enum: [completed, failed, excluded, deferred]}
        class: {type: string}
        code: {type: string}
        reason: {type: string}
        status: {type: integer}
        attempts: {type: integer}
        source: {type: string}
        fetched_at: {$ref: "#/components/schemas/Time"}
        next_at: {$ref: "#/components/schemas/Time"}
        final_url: {type: string}
        headers: {type: object, additionalProperties: {type: string}}
        body: {type: string, description: The URL of the object that holds it.}
        body_offset: {type: integer, format: int64}
        body_length: {type: integer, format: int64}
        sha256: {type: string}
        evidence: {type: string, description: "An object's URL, ending in #offset=N&length=N."}
        carried: {type: boolean}
        lastmod: {type: string}
        unchanged: {type: boolean}
        screenshot: {type: string, description: "Of a page that failed in a browser, given as evidence is."}
        parent: {type: string}
        kind: {type: string, description: "Its kind of page, under `pages`."}
        listing: {type: string, description: The id of its listing's first page.}
        page: {type: integer}
        listing_end: {type: string, description: Why its listing stops here.}
        duplicate: {type: boolean, description: "Another task reached the same page, and has its records."}
        links_cut: {type: integer, description: New links that depth or max_pages left out.}
        trace_id: {type: string}
        meta: {}

    Source:
      type: object
      description: Rates are in requests a second.
      required: [name, pace, ceiling, concurrency, in_flight, backlog, retrying, circuit, retry_budget, volume_used]
      properties:
        name: {type: string}
        pace: {type: number}
        ceiling: {type: number}
        learned_limit: {type: number}
        concurrency: {type: integer}
        in_flight: {type: integer}
        backlog: {type: integer}
        retrying: {type: integer}
        circuit: {type: string}
        retry_budget: {type: number}
        volume_used: {type: integer}
        volume_limit: {type: integer}
        volume_window_ms: {type: integer, format: int64}
        volume_learned: {type: boolean}
        groups: {type: array, items: {type: string}, description: The groups that it is in.}
        jobs: {type: array, items: {type: string}, description: The jobs that have work for it.}
        wait: {$ref: "#/components/schemas/Wait"}
        changes: {type: array, items: {$ref: "#/components/schemas/Change"}}

    Group:
      type: object
      required: [name, learned, limits]
      properties:
        name: {type: string, description: It starts with @.}
        learned: {type: boolean, description: "From throttles, and not declared in the config."}
        members: {type: array, items: {type: string}}
        limits: {$ref: "#/components/schemas/Source"}

    Change:
      type: object
      required: [at, source, kind]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        source: {type: string}
        kind: {type: string}
        reason: {type: string}
        until: {$ref: "#/components/schemas/Time"}
        rate: {type: number}
        group: {type: string}

    Request:
      type: object
      required: [url]
      additionalProperties: false
      properties:
        url: {type: string}
        method: {type: string, default: GET}
        idempotent: {type: boolean, description: "It may be repeated whatever its method, as with an Idempotency-Key."}
        conditional: {type: boolean, description: "It has If-None-Match or If-Modified-Since, so a 304 is a good answer."}
        progress: {type: string, description: "For a retry, the last ruling's progress. A retry draws on the source's retry budget."}

    Ask:
      type: object
      required: [request]
      additionalProperties: false
      properties:
        request: {$ref: "#/components/schemas/Request"}
        wait_ms: {type: integer, format: int64, minimum: 0, maximum: 50000, default: 20000, description: How long the call may wait for a turn.}
        timeout_ms:
          type: integer
          format: int64
          minimum: 0
          maximum: 3600000
          description: How long the request may take. Absent or 0, it is the source's timeout.total.

    Grant:
      type: object
      required: [id, source, timeout_ms, expires]
      properties:
        id: {type: string}
        source: {type: string}
        timeout_ms: {type: integer, format: int64, description: The permit expires 3 seconds after this.}
        expires: {$ref: "#/components/schemas/Time"}

    NoTurn:
      type: object
      required: [source, code, message, retry_after_ms]
      properties:
        source: {type: string}
        class: {type: string, description: "The class of the answers that lead to such a wait, if any do."}
        code: {type: string, description: "As in a Wait, such as pace, paused, circuit_open, blocked, retry_budget or no_workers."}
        message: {type: string}
        until: {$ref: "#/components/schemas/Time"}
        retry_after_ms: {type: integer, format: int64, description: "When to ask again: at `until`, or if there is none, soon."}

    Report:
      type: object
      description: It has a status, an error, or both if the answer broke off.
      required: [request]
      additionalProperties: false
      properties:
        request: {$ref: "#/components/schemas/Request"}
        status: {type: integer, minimum: 100, maximum: 999}
        headers:
          type: object
          additionalProperties: {type: array, items: {type: string}}
          description: The response's. They are judged and then dropped. Leave out Set-Cookie.
        body: {type: string, format: byte, description: "Its first MiB, in base64, still in the Content-Encoding that `headers` names."}
        partial: {type: boolean, description: The body is longer than what is given.}
        final_url: {type: string, description: "The URL that answered, if the sender followed redirects."}
        error:
          type: string
          description: A permit that was not used is reported as cancelled.
          enum: [bad_certificate, bad_url, cancelled, connect_failed, connection_reset, cut_body, dns_failed, no_network,
                 out_of_resources, proxy_failed, timeout, tls_failed, transport_error]
        reading:
          type: boolean
          description: The body is still coming. If the ruling's permit is `open`, report again without this once it has ended. A further report with this and more `bytes` renews the permit.
        latency_ms: {type: number, minimum: 0, description: From sending the request to the answer's head. A source that slows down is given a slower pace.}
        duration_ms: {type: number, minimum: 0, description: "To the answer's end. It counts toward retry.deadline."}
        bytes: {type: integer, format: int64, minimum: 0, description: The whole body's size as it came. It counts toward the source's bandwidth.}

    Ruling:
      type: object
      required: [decision, class, permit]
      properties:
        decision: {type: string, enum: [accept, retry, give_up]}
        class: {type: string}
        code: {type: string}
        reason: {type: string}
        retry_after_ms: {type: integer, format: int64, description: "The delay before a retry, or else the wait that the server asked for."}
        progress: {type: string, description: "With retry: hand it back in the request, unchanged."}
        permit:
          type: string
          enum: [redeemed, open, unknown]
          description: >-
            redeemed: the slot is free, and the source has learned from the report. open: the slot is kept.
            unknown: the permit had expired, been reported or ended with its scheduler, so only a stated wait counts.

    Fleet:
      type: object
      required: [slots_wanted]
      properties:
        workers: {type: array, items: {$ref: "#/components/schemas/Worker"}}
        slots_wanted: {type: integer}
        tabs_wanted: {type: integer}
        config_error: {type: string, description: Why the latest config was refused. The one before it is in force.}
        trace_url: {type: string, description: "The config's `trace_url`, in which `{id}` stands for a trace id."}

    Worker:
      type: object
      required: [name, slots, busy]
      properties:
        name: {type: string}
        slots: {type: integer}
        tabs: {type: integer}
        busy: {type: integer}
        draining: {type: boolean}
        wait: {$ref: "#/components/schemas/Wait"}
