# What the tree mutations insert, beside the names in the schemas of flows and ops.
keys: [when, delay, hang, value, error, code, details, retryable, retry_after, text, tool_calls, usage,
  truncated, opaque, approve, retry, comment, by, subject, tools, http, model, memory, answers, pins,
  contracts, effect, input_schema, mocks, input, flows, theirs, same, reused, entry, unsent, doubtful,
  origin, times, memo, props, $ref, $defs, allOf, anyOf, oneOf, not, items, properties, required, enum,
  const, pattern, minItems, minLength, multipleOf, minimum, "", "0", "-", "~0", "a/b"]
values: [null, true, false, 0, 1, -1, 2, 0.5, 1.0e+308, 5.0e-324, 4294967296, 9223372036854775807,
  -9223372036854775808, 18446744073709551615, "", " ", "é😀", [], {}, [[]], [{}, {}], [1, 2, 3], 0s, 1ms, 1h,
  999999999999d, "9999-12-31T23:59:59Z", "0001-01-01T00:00:00Z", main, after, error, body, done, left,
  right, timeout, start, =item, =items, =index, =pass, =now, =trigger, =nodes.start.item, =nodes.start.items,
  "=[range(9)]", "=[., .]", =error, =empty, "{{ item }}", "/", "/nodes/0", "/nodes/-", "/edges/0", "/config",
  "/id", "/nodes", "/edges", ask_user, read_artifact, write_plan, edit_plan, seal_plan, sent, result,
  interrupted, asked, answer, message, timer, ended, resumed, completed, failed, cancelled, rejected,
  {$ref: "#"}, {allOf: [{$ref: "#"}]}, {type: array, items: {$ref: "#"}, minItems: 2},
  {type: string, pattern: "^(a*)*\\1b$"}, {type: resumed, at: 1}, {type: message, at: 1, to: help, text: Hi},
  {type: ended, at: 1, status: cancelled, output: []}, {type: ended, at: 1, status: failed, output: []}]
members:
  - {on_error: park}
  - {on_error: continue}
  - {on_error: route}
  - {approval: ask}
  - {approval: ask_once}
  - {approval: read_only}
  - {execution: once}
  - {concurrency: 3}
  - {disabled: true}
  - {idempotent: true}
  - {timeout: 1s}
  - {retry: {attempts: 3, delay: 1s}}
  - {rate: {calls: 1, per: 1s}}
  - {error: busy, retryable: true}
  - {delay: 2s}
  - {hang: true}
  - {schedule: layered}
  - {schedule: sequential}
  - {trace: false}
  - {approval_floor: ask_all}
  - {start_at: start}
  - {end_at: start}
  - {budget: {tokens: 10, model_calls: 2, tool_calls: 1}}
  - {usage: {input_tokens: 18446744073709551615, output_tokens: 7}}
  - {input: [{a: 1}, {a: 2}, {a: 1}]}
  - {from_port: error}
  - {to_port: after}
  - {type: interrupted, doubtful: true}
  - {same: [[[value], 0, [items]]]}
