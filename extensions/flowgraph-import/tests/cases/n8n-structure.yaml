- about: A pasted selection gets a trigger, and keeps names, notes and positions.
  nodes:
    Ünï 1: {is: noOp 1, notes: Why, position: [10, 20]}
    note: {is: stickyNote 1, with: {content: Read me}}
  paths: ""
  gives: {Ünï 1: [{}]}
  has: {n_1: {name: Ünï 1, notes: Why, position: {x: 10, y: 20}}, start: {metadata: {sticky_notes: [{text: Read me}]}}}

- about: Calls go out depth first by position, and a branch can read one that ran before it.
  nodes:
    low: {is: low 1, with: {seen: "={{ $('next').first().json.n }}"}, position: [0, 9]}
    top: {is: top 1, with: {early: "={{ $('low').first().json }}"}, position: [0, 1], disabled: true}
    next: {is: next 1, with: {n: 5}, position: [9, 20]}
  paths: start low, start top next
  warns: [untranslated_expression top parameters.early]
  calls: [{tool: next}, {tool: low, args: {seen: 5}}]

- about: A free cycle gets a loop, also around a loop of batches.
  nodes:
    count: {is: set 2, with: {values: {number: [{name: n, value: "={{ $json.n + 1 }}"}]}}}
    each: {is: splitInBatches 3}
    mark: {is: set 2, with: {values: {string: [{name: last, value: "={{ $node.each.context.noItemsLeft }}"}]}}}
    enough: {is: if 1, with: {conditions: {number: [{value1: "={{ $json.n }}", operation: larger, value2: 2}]}}}
    end: {is: noOp 1}
  paths: start count each.1 mark each enough end, enough.1 count
  input: [{n: 0}, {n: 0}]
  gives: {end: [{n: 3, last: false}, {n: 3, last: true}]}

- about: A connection into the middle of a cycle fails if it is taken.
  nodes: {a: {is: noOp 1}, b: {is: if 1}, side: {is: noOp 1, position: [0, 9]}}
  paths: start a b, b.1 a, start side b
  warns: [unsupported side connections]
  fails: enters a cycle

- about: Two connections before a node that sees all items are reported.
  nodes: {a: {is: noOp 1}, b: {is: noOp 1}, all: {is: aggregate 1, with: {aggregate: aggregateAllItemData}}}
  paths: start a all, start b all
  warns: [execution_order all]
  gives: {all: [{data: [{}, {}]}]}

- about: An empty output ends a branch, unless the node always has output.
  nodes:
    none: {is: splitOut 1, with: {fieldToSplitOut: gone}}
    all: {is: aggregate 1, with: {aggregate: aggregateAllItemData}}
    always: {is: splitOut 1, with: {fieldToSplitOut: gone}, alwaysOutputData: true}
    once: {is: echo 1, with: {count: "={{ $input.all().length }}", n: "={{ $json.n }}"}, executeOnce: true}
  paths: start none all, start always, start once
  input: [{n: 1}, {n: 2}]
  gives: {all: [], always: [{}], once: [{count: 2, n: 1}]}

- about: Retries and error outputs carry over.
  nodes:
    routed: {is: flaky 1, onError: continueErrorOutput, retryOnFail: true, maxTries: 2}
    failed: {is: noOp 1}
    goes: {is: flaky 1, continueOnFail: true}
  paths: start routed.1 failed, start goes
  input: [{n: 1}]
  mocks: {tools: {flaky: [{error: busy, retryable: true}]}}
  warns: [behaviour_differs routed retryOnFail, behaviour_differs routed onError, behaviour_differs goes onError]
  calls: [{}, {}, {}]
  gives: {failed: [{n: 1, error: busy}], goes: [{error: busy}]}

- about: Several triggers, of which the manual one is first.
  nodes:
    hook: {is: webhook 2, with: {httpMethod: POST, authentication: headerAuth}, credentials: {httpHeaderAuth: {id: c4, name: Shop hook}}}
    clock: {is: scheduleTrigger 1.2, with: {rule: {interval: [{field: minutes}, {field: weeks, triggerAtDay: [1, 5], triggerAtHour: 9}]}}}
    old: {is: cron 1, with: {triggerTimes: {item: [{}]}}}
    app: {is: gmailTrigger 1}
    a: {is: noOp 1}
  paths: hook a, clock a, start a
  warns: [needs_setup hook parameters.authentication, needs_setup app type]
  never: [c4]
  has:
    hook_raw: {config: {on: webhook, auth: bearer, connection: shop_hook}}
    clock_times: {config: {cron: "*/5 * * * *", timezone: Europe/Paris}}
    clock_times2: {config: {cron: "0 9 * * 1,5"}}
    old_times: {config: {cron: 0 14 * * *}}
    app: {config: {on: event, event: gmailTrigger}}

- about: A schedule's item is n8n's.
  nodes:
    clock: {is: scheduleTrigger 1.2}
    a: {is: echo 1, with: {at: "={{ $json['Readable date'] }}, {{ $json.Timezone }}"}}
  paths: clock a
  gives: {a: [{at: "March 28th 2027, 12:30:00 am, Europe/Paris (UTC+01:00)"}]}

- about: A webhook's item has the body under `body`.
  nodes:
    hook: {is: webhook 2, with: {httpMethod: POST, path: echo, responseMode: responseNode}}
    reply: {is: respondToWebhook 1.1, with: {respondWith: json, responseBody: '={"n": {{ $json.body.n }} }', options: {responseCode: 201}}}
  paths: hook reply
  input: [{n: 1}]
  gives: {reply: [{headers: {}, params: {}, query: {}, body: {n: 1}, executionMode: production}]}
  has: {reply: {kind: respond, config: {status: 201}}}

- about: What counts runs, positions or empty batches otherwise than n8n is reported.
  nodes:
    each: {is: splitInBatches 3, with: {batchSize: "={{ 2 }}"}}
    some: {is: filter 2}
    count: {is: echo 1, with: {n: "={{ $runIndex }}"}}
    a: {is: noOp 1}
    b: {is: noOp 1}
    join: {is: echo 1, with: {n: "={{ $itemIndex }}"}}
  paths: start each.1 some count each a join, each b join
  warns: [execution_order count, execution_order some, execution_order join]
