- about: "A node's id without `nodes.`"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: t, kind: transform, config: {value: 'Hi {{ user.email }}'}}
  finds: "expression_syntax"
  fixed: 'Hi {{ nodes.user.item.email }}'

- about: "A bare input and a bare key"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: t, kind: transform, config: {value: '=base + email'}}
  finds: "expression_syntax"
  fixed: '=inputs.base + item.email'

- about: "A dot before `item`"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: t, kind: transform, config: {value: =.item.email}}
  finds: "unknown_property"
  fixed: '"=item.email"'

- about: "A json wrapper"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: t, kind: transform, config: {value: =item.json.email}}
  finds: "unknown_property"
  fixed: '"=item.email"'

- about: "A json wrapper where the shape is unknown"
  nodes:
    - {id: t, kind: transform, config: {value: [=item.json.email, =.item.email, =.nodes.total]}}
  finds: ""

- about: "A template after `=`"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: t, kind: transform, config: {value: '={{ $json.email }}'}}
  finds: "expression_syntax"
  fixed: '"=item.email"'

- about: "Prose after `=`"
  nodes:
    - {id: t, kind: transform, config: {value: '=Please write a reply'}}
  finds: "expression_syntax"
  fixed: '"Please write a reply"'

- about: "A program cut short has no clear mend"
  nodes:
    - {id: t, kind: transform, config: {value: '=item.x +'}}
  finds: "expression_syntax"

- about: "A forgotten `=` in a test"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: f, kind: filter, config: {test: item.age > 18}}
  finds: "type_mismatch"
  fixed: '=item.age > 18'

- about: "A template as a test"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: f, kind: filter, config: {test: '{{ item.age > 18 }}'}}
  finds: "type_mismatch"
  fixed: '"=item.age > 18"'

- about: "A forgotten `=` in an argument, and the name of a file"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: mail, kind: tool_call, config: {tool: send_mail, args: {to: item.email, text: item.txt}}}
  finds: "missing_equals?"
  fixed: '"=item.email","text":"item.txt"'

- about: "A branch on `to_port`"
  nodes:
    - {id: gate, kind: condition, config: {test: '=index > 0'}}
    - {id: t, kind: transform, config: {value: 1}}
  edges: [{from: start, to: gate}, {from: gate, to: t, to_port: true}]
  finds: "unknown_port"
  fixed: '"from_port":true'

- about: "A node's field in its config"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user, on_error: route}}
    - {id: t, kind: transform, config: {value: 1}}
  edges: [{from: start, to: user}, {from: user, from_port: error, to: t}]
  finds: "unknown_field"
  fixed: '"on_error":"route"'

- about: "A key of the config beside it"
  nodes:
    - {id: f, kind: filter, test: '=true'}
  finds: "unknown_field"
  fixed: '"config":{"test"'

- about: "An error edge without `on_error`"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: t, kind: transform, config: {value: 1}}
  edges: [{from: start, to: user}, {from: user, from_port: error, to: t}]
  finds: "unknown_port"
  fixed: '"on_error":"route"'

- about: "A base URL in a part"
  nodes:
    - {id: get, kind: http_request, config: {url: '{{ inputs.base }}/a/{{ item.id }}'}}
  finds: "invalid_field"
  fixed: '=(inputs.base) + '

- about: "A cycle with no loop"
  nodes:
    - {id: t, kind: transform, config: {value: 1}}
    - {id: gate, kind: condition, config: {test: '=index > 0'}}
  edges: [{from: start, to: t}, {from: t, to: gate}, {from: gate, from_port: true, to: t}]
  finds: "cycle"
  fixed: '"kind":"loop"'

- about: "A side entry"
  nodes:
    - {id: l, kind: loop}
    - {id: t, kind: transform, config: {value: 1}}
    - {id: u, kind: transform, config: {value: 2}}
  edges: [{from: start, to: l}, {from: l, from_port: body, to: t}, {from: t, to: u}, {from: u, to: l}, {from: start, to: u}]
  finds: "loop_side_entry"

- about: "A cycle through done"
  nodes:
    - {id: l, kind: loop}
    - {id: t, kind: transform, config: {value: 1}}
  edges: [{from: start, to: l}, {from: l, from_port: done, to: t}, {from: t, to: l}]
  finds: "cycle"

- about: "Several faults in one config"
  nodes:
    - {id: get, kind: http_request, retry: {attempts: 0}, config: {method: FETCH, body: ['=1 +', '{{ nodes[item] }}']}}
  finds: "invalid_field invalid_field missing_field expression_syntax dynamic_reference"

- about: "A fault inside an inline sub-flow"
  nodes:
    - {id: sub, kind: sub_workflow, config: {graph: {nodes: [{id: s, kind: trigger}, {id: x, kind: transfrom}], edges: [{from: s, to: x}]}}}
  finds: "unknown_kind"
  fixed: '"kind":"transform"'

- about: "A sibling's item needs an edge and `.items[0]`"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: t, kind: transform, config: {value: =nodes.user.item.email}}
  edges: [{from: start, to: user}, {from: start, to: t}]
  finds: "not_upstream"
  fixed: 'nodes.user.items[0].email'

- about: "A reader in a region is gated at its loop"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: each, kind: for_each}
    - {id: t, kind: transform, config: {value: =nodes.user.items}}
  edges: [{from: start, to: user}, {from: start, to: each}, {from: each, from_port: body, to: t}]
  finds: "not_upstream"
  fixed: '"to":"each","to_port":"after"'

- about: "No edge is offered from a node that may be skipped"
  nodes:
    - {id: gate, kind: condition, config: {test: '=index > 0'}}
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: t, kind: transform, config: {value: =nodes.user.items}}
  edges: [{from: start, to: gate}, {from: gate, from_port: true, to: user}, {from: start, to: t}]
  finds: "not_upstream"

- about: "Behind a race only `.item` can be read"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: t, kind: transform, config: {value: 1}}
    - {id: m, kind: merge, config: {wait: 1}}
    - {id: r, kind: transform, config: {value: '=[nodes.user.items, nodes.t.item, nodes.start.items]'}}
  edges: [{from: start, to: user}, {from: start, to: t}, {from: user, to: m}, {from: t, to: m}, {from: m, to: r}]
  finds: "not_upstream"

- about: "A tool that is chosen by data"
  nodes:
    - {id: call, kind: tool_call, config: {tool: =item.tool}}
  finds: "invalid_field"

- about: "A test that cannot be a boolean"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: f, kind: filter, config: {test: =item.email}}
  finds: "type_mismatch"

- about: "A misspelt argument and a misspelt choice"
  nodes:
    - {id: mail, kind: tool_call, config: {tool: send_mail, args: {too: a, text: b, priority: hihg}}}
  finds: "unknown_property type_mismatch"
  fixed: '"to":"a","text":"b","priority":"high"'

- about: "A number as a template"
  nodes:
    - {id: pay, kind: tool_call, config: {tool: refund, args: {sku: a, amount: '{{ item.n }}'}}}
  finds: "type_mismatch"
  fixed: '"=item.n"'

- about: "A shape stays closed through `set`, `unset` and a filter"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: s, kind: transform, config: {set: {x: 1}, unset: [age]}}
    - {id: f, kind: filter, config: {test: =item.x > 0}}
    - {id: t, kind: transform, config: {value: =item.age}}
  finds: "unknown_property"
  fixed: '"=nodes.user.item.age"'

- about: "A shape is followed into `map` and variables"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: all, kind: aggregate}
    - {id: t, kind: transform, config: {value: '=item.items | map(.address as $a | $a.cty)'}}
  finds: "unknown_property"
  fixed: '$a.city'

- about: "An open shape gives a warning"
  nodes:
    - {id: o, kind: tool_call, config: {tool: list_orders, args: {user: 1}}}
    - {id: t, kind: transform, config: {value: =item.extra}}
  finds: "unknown_property?"

- about: "A key that a later pass sets is no fault"
  nodes:
    - {id: init, kind: transform, config: {value: {n: 0}}}
    - {id: l, kind: loop, config: {while: '=item.last != 3'}}
    - {id: s, kind: transform, config: {set: {last: =pass}}}
    - {id: t, kind: transform, config: {value: =item.last}}
  edges: [{from: start, to: init}, {from: init, to: l}, {from: l, from_port: body, to: s}, {from: s, to: l}, {from: l, from_port: done, to: t}]
  finds: ""

- about: "A shape that grows with each pass ends as unknown"
  nodes:
    - {id: init, kind: transform, config: {value: {n: 0}}}
    - {id: l, kind: loop}
    - {id: t, kind: transform, config: {value: '={inner: item}'}}
    - {id: u, kind: transform, config: {value: =item.inner.inner.n}}
  edges: [{from: start, to: init}, {from: init, to: l}, {from: l, from_port: body, to: t}, {from: t, to: l}, {from: l, from_port: done, to: u}]
  finds: ""

- about: "Guards, tests of keys, sums and records are no faults"
  nodes:
    - {id: user, kind: tool_call, on_error: continue, config: {tool: find_user}}
    - {id: t, kind: transform, config: {value: ['=item.error.code', '=if has("nick") then .nick else .email end', '=(item + {z: 1}).z', '=.z = 1 | .z', '=try .q catch 0', '=item | to_entries[0].key']}}
  finds: ""

- about: "A `while` that reads what only the body sets"
  nodes:
    - {id: init, kind: transform, config: {value: {n: 0}}}
    - {id: l, kind: loop, config: {while: =item.more}}
    - {id: t, kind: transform, config: {value: {more: false}}}
  edges: [{from: start, to: init}, {from: init, to: l}, {from: l, from_port: body, to: t}, {from: t, to: l}]
  finds: "loop_never_runs?"

- about: "A `while` that is false for a constant"
  nodes:
    - {id: init, kind: transform, config: {value: {n: 5}}}
    - {id: l, kind: loop, config: {while: =.n < 3}}
    - {id: t, kind: transform, config: {value: =item}}
  edges: [{from: start, to: init}, {from: init, to: l}, {from: l, from_port: body, to: t}, {from: t, to: l}]
  finds: "loop_never_runs?"

- about: "The previous pass with no default"
  nodes:
    - {id: l, kind: loop}
    - {id: t, kind: transform, config: {value: 'was {{ nodes.t.item }}'}}
  edges: [{from: start, to: l}, {from: l, from_port: body, to: t}, {from: t, to: l}]
  finds: "previous_pass?"

- about: "A required value from a branch"
  nodes:
    - {id: gate, kind: condition, config: {test: '=index > 0'}}
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: mail, kind: tool_call, config: {tool: send_mail, args: {to: =nodes.user.item.email, text: hi}}}
  edges: [{from: start, to: gate}, {from: gate, from_port: true, to: user}, {from: user, to: mail}, {from: gate, from_port: false, to: mail}]
  finds: "maybe_skipped?"

- about: "A call behind parallel branches"
  nodes:
    - {id: t, kind: transform, config: {value: 1}}
    - {id: u, kind: transform, config: {value: 2}}
    - {id: m, kind: merge}
    - {id: user, kind: tool_call, config: {tool: find_user}}
  edges: [{from: start, to: t}, {from: start, to: u}, {from: t, to: m}, {from: u, to: m}, {from: m, to: user}]
  finds: "runs_per_branch?"

- about: "An `after` edge from a condition"
  nodes:
    - {id: gate, kind: condition, config: {test: '=index > 0'}}
    - {id: t, kind: transform, config: {value: 1}}
  edges: [{from: start, to: gate}, {from: start, to: t}, {from: gate, from_port: true, to: t, to_port: after}]
  finds: "after_does_not_filter?"

- about: "A route with no edge"
  nodes:
    - {id: t, kind: transform, on_error: route}
  finds: "unrouted_error?"

- about: "Secrets in literals"
  nodes:
    - {id: get, kind: http_request, config: {url: 'https://me:pw@a.example/', headers: {Authorization: Bearer abcdef, X-Api-Key: =inputs.base}}}
  finds: "secret_in_literal? secret_in_literal?"

- about: "A dot before `nodes` hides a wrapper"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: t, kind: transform, config: {value: =.nodes.user.item.json.email}}
  finds: "unknown_property"
  fixed: '"=nodes.user.item.email"'

- about: "A clear typo on an open shape"
  nodes:
    - {id: o, kind: tool_call, config: {tool: list_orders, args: {user: 1}}}
    - {id: t, kind: transform, config: {value: =item.ordres}}
  finds: "unknown_property?"
  fixed: 'item.orders'

- about: "A wrapper on an open shape"
  nodes:
    - {id: o, kind: tool_call, config: {tool: list_orders, args: {user: 1}}}
    - {id: t, kind: transform, config: {value: =.item.orders}}
  finds: "unknown_property?"
  fixed: '"=item.orders"'

- about: "What may be a key of its own has no fix"
  nodes:
    - {id: o, kind: tool_call, config: {tool: list_orders, args: {user: 1}}}
    - {id: t, kind: transform, config: {value: [=item.order, =.index, '=item.orders[0].sk']}}
  finds: "unknown_property? unknown_property? unknown_property?"

- about: "A guarded read of a short name has no fix"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: t, kind: transform, config: {value: '=item.uid // 0'}}
  finds: "unknown_property?"

- about: "Another argument or choice has no fix"
  nodes:
    - {id: call, kind: tool_call, config: {tool: publish, args: {bcc: a, action: unpublish}}}
  finds: "unknown_property? type_mismatch"

- about: "Another tool has no fix"
  nodes:
    - {id: call, kind: tool_call, config: {tool: unpublish, args: {}}}
  finds: "unknown_tool"

- about: "A subject may be edited in any way"
  nodes:
    - {id: ok, kind: approval, config: {message: m, subject: {a: {b: 1}, n: 1}}}
    - {id: t, kind: transform, config: {value: [=item.subject.a.other, =item.subject.n.x]}}
  edges: [{from: start, to: ok}, {from: ok, from_port: approved, to: t}]
  finds: "unknown_property?"

- about: "A program that tests types"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: t, kind: transform, config: {value: '=(item.email | type) as $t | if $t == "object" then item.email.x else 1 end'}}
  finds: "unknown_property?"

- about: "A node behind a test of keys"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: f, kind: filter, config: {test: '=has("nick")'}}
    - {id: same, kind: transform, config: {value: =item}}
    - {id: t, kind: transform, config: {value: =item.nick}}
  finds: "unknown_property?"

- about: "Tests for null are guards"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: t, kind: transform, config: {value: ['=item.nick == null', '=null != item.nick', '=if item.nick then item.nick else 1 end']}}
  finds: ""

- about: "Another comparison is no guard"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: t, kind: transform, config: {value: '=item.nick == 1'}}
  finds: "unknown_property"

- about: "Forms and elements of arguments"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: call, kind: tool_call, config: {tool: publish, args: {cc: =item.age > 1, tags: '=[item.age]'}}}
  finds: "type_mismatch type_mismatch"

- about: "Forms that fit"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: call, kind: tool_call, config: {tool: publish, args: {cc: =item.email, tags: '=[item.email]'}}}
  finds: ""

- about: "Members of computed arguments"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: call, kind: tool_call, config: {tool: send_mail, args: '={too: item.email, text: item.age}'}}
  finds: "unknown_property type_mismatch"

- about: "A fraction for an integer"
  nodes:
    - {id: call, kind: tool_call, config: {tool: list_orders, args: {user: 1.5}}}
  finds: "type_mismatch"

- about: "A required argument that is always null"
  nodes:
    - {id: call, kind: tool_call, config: {tool: list_orders, args: {user: =null}}}
  finds: "missing_argument"

- about: "The types of a sub-flow's inputs"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: a, kind: sub_workflow, config: {inputs: {n: abc}, graph: {inputs: {n: {schema: {type: number}}}, nodes: [{id: s, kind: trigger}]}}}
    - {id: b, kind: sub_workflow, config: {inputs: '={n: nodes.user.item.email}', graph: {inputs: {n: {schema: {type: number}}}, nodes: [{id: s, kind: trigger}]}}}
  finds: "type_mismatch type_mismatch"

- about: "`set` on a string"
  nodes:
    - {id: t, kind: transform, config: {value: a}}
    - {id: u, kind: transform, config: {set: {a: 1}}}
  finds: "type_mismatch"

- about: "A misspelt `unset`"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: u, kind: transform, config: {unset: [emial]}}
  finds: "unknown_property?"
  fixed: '["email"]'

- about: "A default that reads a missing key"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: p, kind: output_parser}
  finds: "unknown_property"

- about: "A default that misses by a letter"
  nodes:
    - {id: t, kind: transform, config: {value: {test: a}}}
    - {id: p, kind: output_parser}
  finds: "unknown_property"
  fixed: '"text":"=item.test"'

- about: "A forgotten `=` for a number is one fault"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: call, kind: tool_call, config: {tool: list_orders, args: {user: item.id}}}
  finds: "type_mismatch"
  fixed: '"=item.id"'

- about: "A node's own id is misspelt"
  nodes:
    - {id: clasify, kind: transform, config: {value: {a: 1}}}
    - {id: t, kind: transform, config: {value: =nodes.classify.item.a}}
  edges: [{from: start, to: classify}, {from: classify, to: t}]
  finds: "unknown_node"
  fixed: '"id":"classify"'

- about: "A part of a URL may be false"
  nodes:
    - {id: get, kind: http_request, config: {url: '{{ inputs.base }}/a?b={{ item.flag }}'}}
  finds: "invalid_field"
  fixed: '(item.flag) | if . == null then'

- about: "A test in another part does not guard the previous pass"
  nodes:
    - {id: l, kind: loop}
    - {id: t, kind: transform, config: {value: '{{ nodes.t.item }} {{ pass == 1 }}'}}
  edges: [{from: start, to: l}, {from: l, from_port: body, to: t}, {from: t, to: l}]
  finds: "previous_pass?"

- about: "A test in another part does not guard a branch"
  nodes:
    - {id: gate, kind: condition, config: {test: '=index > 0'}}
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: t, kind: transform, config: {value: '{{ index == 1 }} {{ nodes.user.item.email }}'}}
  edges: [{from: start, to: gate}, {from: gate, from_port: true, to: user}, {from: user, to: t}, {from: gate, from_port: false, to: t}]
  finds: "maybe_skipped?"

- about: "Secrets in a query and in a program"
  nodes:
    - {id: get, kind: http_request, config: {url: 'https://a.example/?api_key=abcd1234efgh', headers: {Authorization: '="Bearer abcdef1234567890abcdef"'}}}
  finds: "secret_in_literal? secret_in_literal?"

- about: "A slug and keys from inputs are no secrets"
  nodes:
    - {id: t, kind: transform, config: {value: [sk-learn-tutorial-part-1, 'https://a.example/?api_key={{ inputs.base }}', '="Bearer " + inputs.base']}}
  finds: ""

- about: "A `while` on a key that was just set"
  nodes:
    - {id: init, kind: transform, config: {set: {again: false}}}
    - {id: l, kind: loop, config: {while: =item.again}}
    - {id: t, kind: transform, config: {value: {again: false}}}
  edges: [{from: start, to: init}, {from: init, to: l}, {from: l, from_port: body, to: t}, {from: t, to: l}]
  finds: "loop_never_runs?"

- about: "A `while` that reads from `.`"
  nodes:
    - {id: init, kind: transform, config: {value: {n: =index}}}
    - {id: l, kind: loop, config: {while: =.again}}
    - {id: t, kind: transform, config: {value: {again: false}}}
  edges: [{from: start, to: init}, {from: init, to: l}, {from: l, from_port: body, to: t}, {from: t, to: l}]
  finds: "loop_never_runs?"

- about: "A timeout where a deadline is meant"
  nodes:
    - {id: ok, kind: approval, timeout: 4h, config: {message: Go}}
  finds: "timeout_without_call?"
  fixed: '"deadline":"4h"'

- about: "An agent with all that it can have"
  settings:
    planner: plan
    context: 'At {{ inputs.base }}'
    budget: {tokens: 1000}
    profiles: {reader: {tools: [find_user, ask_user], max_turns: 5}}
  nodes:
    - {id: plan, kind: agent, config: {prompt: Go, profile: reader, tools: [ask_user], max_turns: 4, handoff: text}}
    - {id: next, kind: agent, config: {prompt: '{{ item.plan }} {{ item.result.text.summary }}', continue_from: plan}}
    - {id: post, kind: http_request, config: {method: POST, url: 'https://a.example/'}}
  finds: ""

- about: "A planner emits its packet"
  settings: {planner: plan}
  nodes:
    - {id: plan, kind: agent, config: {prompt: Go}}
    - {id: t, kind: transform, config: {value: =item.plna}}
  finds: "unknown_property"
  fixed: '=item.plan'

- about: "A misspelt planner"
  settings: {planner: plannre}
  nodes: [{id: planner, kind: agent, config: {prompt: Go}}]
  finds: "unknown_node"
  fixed: '"planner":"planner"'

- about: "A planner that is no agent"
  settings: {planner: start}
  finds: "invalid_planner"

- about: "A planner in a loop"
  settings: {planner: plan}
  nodes: [{id: l, kind: for_each}, {id: plan, kind: agent, config: {prompt: Go}}]
  edges: [{from: start, to: l}, {from: l, from_port: body, to: plan}]
  finds: "invalid_planner"

- about: "A write before the plan"
  settings: {planner: plan}
  nodes:
    - {id: post, kind: http_request, config: {method: POST, url: 'https://a.example/'}}
    - {id: plan, kind: agent, config: {prompt: Go}}
  finds: "write_before_plan?"

- about: "A misspelt agent to continue"
  nodes:
    - {id: draft, kind: agent, config: {prompt: Go}}
    - {id: next, kind: agent, config: {prompt: Go, continue_from: drafd}}
  finds: "unknown_node"
  fixed: '"continue_from":"draft"'

- about: "No conversation in a trigger, in a later agent, or in the agent itself outside a loop"
  nodes:
    - {id: a, kind: agent, config: {prompt: Go, continue_from: start}}
    - {id: b, kind: agent, config: {prompt: Go, continue_from: c}}
    - {id: c, kind: agent, config: {prompt: Go, continue_from: c}}
  finds: "no_conversation no_conversation no_conversation"

- about: "A misspelt profile, with a misspelt tool"
  settings: {profiles: {reader: {tools: [find_usre]}}}
  nodes: [{id: a, kind: agent, config: {prompt: Go, profile: raeder}}]
  finds: "unknown_tool unknown_profile?"
  fixed: '"profile":"reader"'

- about: "More than the profile gives"
  settings: {profiles: {reader: {tools: [find_user], max_turns: 2}}}
  nodes: [{id: a, kind: agent, config: {prompt: Go, profile: reader, tools: [list_orders], toolkits: [nothing], max_turns: 3}}]
  finds: "unknown_toolkit widens_profile widens_profile"

- about: "A context that reads a node"
  settings: {context: '{{ item.name }}'}
  finds: "invalid_field"

- about: "A context with a misspelt input"
  settings: {context: '{{ inputs.baes }}'}
  finds: "unknown_input"
  fixed: '{{ inputs.base }}'

- about: "A gate or a handoff on a property that the answer lacks"
  nodes:
    - {id: a, kind: agent, config: {prompt: Go, confidence: {threshold: 0.5}, handoff: body}}
    - {id: b, kind: agent, config: {prompt: Go, confidence: {threshold: 0.5}, handoff: body, output_schema: {properties: {n: {}}}}}
  finds: "invalid_field invalid_field invalid_field invalid_field"

- about: "Writes on the planner's error route, and in a sub-flow beside it"
  settings: {planner: plan}
  nodes:
    - {id: plan, kind: agent, on_error: route, config: {prompt: Go}}
    - {id: post, kind: http_request, config: {method: POST, url: 'https://a.example/'}}
    - id: sub
      kind: sub_workflow
      config:
        graph:
          nodes: [{id: start, kind: trigger}, {id: post, kind: http_request, config: {method: POST, url: 'https://a.example/'}}]
          edges: [{from: start, to: post}]
  edges: [{from: start, to: plan}, {from: plan, from_port: error, to: post}, {from: start, to: sub}]
  finds: "write_before_plan? write_before_plan?"

- about: "A planner only in a sub-flow"
  nodes:
    - id: sub
      kind: sub_workflow
      config:
        graph:
          settings: {planner: plan}
          nodes: [{id: start, kind: trigger}, {id: plan, kind: agent, config: {prompt: Go}}]
          edges: [{from: start, to: plan}]
  finds: "planner_in_sub_flow?"

- about: "Grants with terms"
  settings:
    context: 'For {{ inputs.base }}'
    profiles: {clerk: {tools: [{tool: refund, approval: =args.amount > 9, args: {sku: =item.sku}}]}}
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - id: help
      kind: agent
      config:
        prompt: Go
        tools:
          - find_user
          - {tool: refund, approval: =args.amount > item.age}
          - {tool: send_mail, approval: ask_once, args: {to: =nodes.user.item.email, priority: null}}
  finds: ""

- about: "A misspelt tool in a grant"
  nodes: [{id: a, kind: agent, config: {prompt: Go, tools: [{tool: refnud, approval: ask}]}}]
  finds: "unknown_tool"
  fixed: '"tool":"refund"'

- about: "A misspelt argument in the test of a grant"
  nodes: [{id: a, kind: agent, config: {prompt: Go, tools: [{tool: send_mail, approval: '=args.priorty == "high"'}]}}]
  finds: "unknown_property"
  fixed: '=args.priority'

- about: "A misspelt fixed argument, which would leave the real one to the model"
  nodes: [{id: a, kind: agent, config: {prompt: Go, tools: [{tool: send_mail, args: {txet: Hello}}]}}]
  finds: "unknown_property"
  fixed: '"text":"Hello"'

- about: "A fixed argument of the wrong type, and a required one that is left out"
  nodes: [{id: a, kind: agent, config: {prompt: Go, tools: [{tool: refund, args: {amount: [1], sku: null}}]}}]
  finds: "type_mismatch missing_argument"

- about: "Misspelt arguments in the grant of a profile"
  settings: {profiles: {clerk: {tools: [{tool: send_mail, approval: '=args.priorty == "high"', args: {txet: Hello}}]}}}
  nodes: [{id: a, kind: agent, config: {prompt: Go, profile: clerk}}]
  finds: "unknown_property unknown_property"

- about: "A test of a grant that reads `.`, which is the item"
  nodes: [{id: a, kind: agent, config: {prompt: Go, tools: [{tool: refund, approval: =.amount == 9}]}}]
  finds: "invalid_field"

- about: "`args` outside the test of a grant"
  nodes: [{id: a, kind: agent, config: {prompt: Go, tools: [{tool: refund, args: {amount: =args.amount}}]}}]
  finds: "expression_syntax"

- about: "A test of a grant without `=`"
  nodes: [{id: a, kind: agent, config: {prompt: Go, tools: [{tool: refund, approval: args.amount > 9}]}}]
  finds: "invalid_field"

- about: "Two sets of terms for one tool"
  nodes: [{id: a, kind: agent, config: {prompt: Go, tools: [{tool: refund, approval: ask}, {tool: refund, approval: auto}]}}]
  finds: "invalid_field"

- about: "A grant that asks about the writes of a tool that only reads"
  nodes: [{id: a, kind: agent, config: {prompt: Go, tools: [{tool: find_user, approval: ask}]}}]
  finds: "ineffective_field?"

- about: "A node fixes an argument that its profile has fixed"
  settings: {profiles: {clerk: {tools: [{tool: refund, args: {sku: a}}]}}}
  nodes: [{id: a, kind: agent, config: {prompt: Go, profile: clerk, tools: [{tool: refund, args: {sku: b}}]}}]
  finds: "widens_profile"

- about: "A profile that reads a node"
  settings: {profiles: {clerk: {tools: [{tool: refund, args: {sku: =nodes.start.item.sku}}]}}}
  nodes: [{id: a, kind: agent, config: {prompt: Go, profile: clerk}}]
  finds: "invalid_field"

- about: "An undo that reads the result and the item"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}}
    - {id: pay, kind: tool_call, config: {tool: refund, args: {sku: a, amount: 1}}, undo: {tool: send_mail, args: {to: =item.email, text: =result.receipt}}}
  finds: ""

- about: "An undo with a misspelt key of the result"
  nodes:
    - {id: pay, kind: tool_call, config: {tool: refund, args: {sku: a, amount: 1}}, undo: {tool: send_mail, args: {to: a, text: =result.reciept}}}
  finds: "unknown_property"
  fixed: '=result.receipt'

- about: "An undo with a misspelt tool"
  nodes:
    - {id: pay, kind: tool_call, config: {tool: publish}, undo: {tool: send_mial, args: {to: a, text: b}}}
  finds: "unknown_tool"
  fixed: 'send_mail'

- about: "An undo that lacks an argument"
  nodes:
    - {id: pay, kind: tool_call, config: {tool: publish}, undo: {tool: send_mail, args: {to: a}}}
  finds: "missing_argument"

- about: "An undo request with no method"
  nodes:
    - {id: pay, kind: tool_call, config: {tool: publish}, undo: {url: "https://shop.example/undo"}}
  finds: "missing_field"

- about: "An undo of a read"
  nodes:
    - {id: user, kind: tool_call, config: {tool: find_user}, undo: {tool: publish}}
  finds: "nothing_to_undo?"

- about: "An undo on a kind that makes no call"
  nodes:
    - {id: t, kind: transform, config: {value: 1}, undo: {tool: publish}}
  finds: "nothing_to_undo"

- about: "A result outside an undo"
  nodes:
    - {id: t, kind: transform, config: {value: '=[result]'}}
  finds: "expression_syntax"
