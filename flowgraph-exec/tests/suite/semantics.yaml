- about: A switch takes the first match, or all, and default for none.
  nodes:
    - {id: one, kind: switch, config: {cases: [{port: big, test: =item > 1}, {port: odd, test: =item % 2 == 1}]}}
    - {id: all, kind: switch, config: {match: all, cases: [{port: big, test: =item > 1}, {port: odd, test: =item % 2 == 1}]}}
  edges: start one, start all
  input: [0, 1, 3]
  expect:
    status: completed
    ports: {one: {big: [3], odd: [1], default: [0]}, all: {big: [3], odd: [1, 3], default: [0]}}

- about: A join keeps what `keep` says, in left order, and null matches nothing.
  nodes:
    - {id: l, kind: split_out, config: {from: [{k: 1, l: a}, {k: 2, l: b}, {l: c}]}}
    - {id: r, kind: split_out, config: {from: [{k: 3, r: x}, {k: 2, r: y}, {k: 2, r: z}, {r: w}]}}
    - {id: inner, kind: merge, config: {mode: join, left_key: =item.k, right_key: =item.k}}
    - {id: outer, kind: merge, config: {mode: join, left_key: =item.k, right_key: =item.k, keep: outer}}
    - {id: odd, kind: merge, config: {mode: join, left_key: =item.k, right_key: =item.k, keep: unmatched}}
  edges: start l inner.left, start r inner.right, r outer.right, l outer.left, l odd.left, r odd.right
  expect:
    status: completed
    ports:
      inner: {main: [{k: 2, l: b, r: y}, {k: 2, l: b, r: z}]}
      outer: {main: [{k: 1, l: a}, {k: 2, l: b, r: y}, {k: 2, l: b, r: z}, {l: c}, {k: 3, r: x}, {r: w}]}
      odd: {main: [{k: 1, l: a}, {l: c}, {k: 3, r: x}, {r: w}]}

- about: A crossed item descends from both its sides.
  nodes:
    - {id: l, kind: split_out, config: {from: [{a: 1}, {a: 2}]}}
    - {id: r, kind: split_out, config: {from: [{a: 3}, {a: 4}]}}
    - {id: x, kind: merge, config: {mode: cross}}
    - {id: out, kind: transform, config: {value: "=[nodes.l.item.a, nodes.r.item.a]"}}
  edges: start l x.left out, start r x.right
  expect: {status: completed, output: [[1, 3], [1, 4], [2, 3], [2, 4]]}

- about: Dedup remembers over passes, and limit keeps the end.
  nodes:
    - {id: each, kind: for_each, config: {batch_size: 2}}
    - {id: new, kind: dedup, config: {key: =item}}
    - {id: last, kind: limit, config: {count: 3, from: end}}
  edges: start each.body new each.done last
  input: [1, 1, 2, 1, 3, 4, 2]
  expect: {status: completed, output: [2, 3, 4]}

- about: Dedup over a flow claims its keys in one call, whatever their key order.
  nodes: [{id: new, kind: dedup, config: {key: =item, scope: flow}, approval: ask}]
  edges: start new
  input: [{a: 1, b: 2}, {b: 2, a: 1}, 3]
  expect: {status: completed, output: [{a: 1, b: 2}, 3], calls: {new: 1}}

- about: Parallel passes come back in pass order, and outside `.items` means all of them.
  nodes:
    - {id: each, kind: for_each, concurrency: 3}
    - {id: get, kind: tool_call, config: {tool: get, args: {n: =item}}}
    - {id: all, kind: aggregate}
    - {id: out, kind: transform, config: {value: "=[item.items, nodes.get.items, nodes.each.items]"}}
  edges: start each.body get each.done all out
  input: [1, 2]
  mocks: {tools: {get: [{when: {args: {n: 1}}, value: a, delay: 2s}, {value: b, delay: 1s}]}}
  expect: {status: completed, output: [[[a, b], [a, b], [a, b]]], elapsed_ms: {eager: 2000}}

- about: An edge that leaves a region delivers once, after the loop.
  nodes:
    - {id: again, kind: loop, config: {while: =pass < 3}}
    - {id: n, kind: transform, config: {value: =pass}}
    - {id: all, kind: aggregate}
    - {id: out, kind: transform, config: {value: "=[item.items, nodes.n.item]"}}
  edges: start again.body n again, n all, again.done all out
  expect: {status: completed, output: [[[0, 1, 2, 2], 2]]}

- about: Of the passes of a for_each, none is the latest.
  nodes:
    - {id: each, kind: for_each}
    - {id: n, kind: transform}
    - {id: all, kind: aggregate}
    - {id: out, kind: transform, config: {value: "=nodes.n.item // 0"}}
  edges: start each.body n each.done all out
  input: [1, 2]
  expect: {status: failed, error: [ambiguous_item, out]}

- about: A loop at its limit may leave by done, and a node may read its own last pass.
  nodes:
    - {id: again, kind: loop, config: {max_passes: 4, on_limit: done}}
    - {id: n, kind: transform, config: {value: "=(nodes.n.item // 1) * 2"}}
  edges: start again.body n again
  expect: {status: completed, output: [16]}

- about: A rate holds over passes, in any span.
  nodes:
    - {id: each, kind: for_each, concurrency: 5}
    - {id: send, kind: tool_call, config: {tool: send}, rate: {calls: 2, per: 10s}}
  edges: start each.body send
  input: [1, 2, 3, 4, 5]
  expect: {status: completed, calls: {send: 5}, elapsed_ms: {eager: 20000, sequential: 20000}}

- about: The run's concurrency limit holds over nodes.
  settings: {concurrency: 2}
  nodes:
    - {id: a, kind: tool_call, config: {tool: t}, concurrency: 9}
    - {id: b, kind: tool_call, config: {tool: t}, concurrency: 9}
  edges: start a, start b
  input: [1, 2, 3]
  mocks: {tools: {t: [{value: 0, delay: 1s}]}}
  expect: {status: completed, elapsed_ms: {eager: 3000}}

- about: Backoff doubles up to its cap, and Retry-After beats it.
  nodes: [{id: get, kind: http_request, config: {url: "https://a.example"}, retry: {attempts: 5, delay: 1s, max_delay: 3s}}]
  edges: start get
  mocks:
    http:
      get:
        - value: {status: 503}
        - value: {status: 500}
        - value: {status: 408}
        - value: {status: 429, headers: {Retry-After: "60"}}
        - value: {status: 200, body: ok}
  expect: {status: completed, keys: {get: 1}, elapsed_ms: {eager: 66000}}

- about: A 404 is not retried, and its response is in the details.
  nodes:
    - {id: get, kind: http_request, config: {url: "https://a.example"}, retry: {attempts: 3}, on_error: route}
    - {id: ok, kind: aggregate}
    - {id: why, kind: transform, config: {value: "=[item.error.code, item.error.details.status]"}}
  edges: start get ok, get.error why
  mocks: {http: {get: [{value: {status: 404}}]}}
  expect: {status: completed, output: [[http_status, 404]], calls: {get: 1}, skipped: [ok]}

- about: With `errors all` a 404 is retried, but a write after a 502 only if it is idempotent.
  nodes:
    - {id: get, kind: http_request, config: {url: "https://a.example"}, retry: {errors: all}}
    - {id: put, kind: http_request, config: {method: PUT, url: "https://a.example"}, retry: {errors: all}, idempotent: true}
    - {id: post, kind: http_request, config: {method: POST, url: "https://a.example"}, retry: {errors: all}}
  edges: start get put post
  mocks:
    http:
      get: [{value: {status: 404}}, {value: {status: 200}}]
      put: [{value: {status: 502}}, {value: {status: 200}}]
      post: [{value: {status: 502}}, {value: {status: 200}, optional: true}]
  expect: {status: failed, error: [http_status, post], calls: {get: 2, put: 2, post: 1}}

- about: A template part cannot climb out of a URL's path.
  nodes: [{id: get, kind: http_request, config: {url: "https://a.example/orders/{{ item }}/lines"}}]
  edges: start get
  input: [..]
  expect: {status: failed, error: [invalid_url, get], calls: {get: 0}}

- about: With continue, the record takes the item's place.
  nodes:
    - {id: inv, kind: transform, config: {value: =6 / item}, on_error: continue}
    - {id: out, kind: transform, config: {value: "=item.error?.code // item"}}
  edges: start inv out
  input: [2, 0, 3]
  expect: {status: completed, output: [3, expression, 2]}

- about: A failure lets calls in flight finish and starts no other.
  nodes:
    - {id: slow, kind: tool_call, config: {tool: slow}}
    - {id: next, kind: tool_call, config: {tool: next}}
    - {id: bad, kind: tool_call, config: {tool: bad}}
  edges: start slow next, start bad
  mocks: {tools: {slow: [{value: 1, delay: 5s}], bad: [{error: "no", delay: 1s}]}}
  expect: {schedules: [eager], status: failed, error: [tool_error, bad], ports: {slow: {main: [1]}}, calls: {next: 0}, elapsed_ms: {eager: 5000}}

- about: A failure is reported also while another call hangs.
  nodes: [{id: slow, kind: tool_call, config: {tool: slow}}, {id: bad, kind: tool_call, config: {tool: bad}}]
  edges: start slow, start bad
  mocks: {tools: {slow: [{hang: true}], bad: [{error: "no"}]}}
  expect: {schedules: [eager], status: failed, error: [tool_error, bad]}

- about: A parked item lets the others by, and can be retried or given a result.
  nodes: [{id: send, kind: tool_call, config: {tool: send, args: {n: =item}}, on_error: park}]
  edges: start send
  input: [1, 2, 3]
  mocks:
    tools: {send: [{error: "no"}, {error: "no"}, {value: sent}]}
    answers: {send: [{when: {subject: {item: 1}}, retry: true, delay: 1h}, {value: by hand, delay: 1h}]}
  expect: {status: completed, output: [sent, by hand, sent], calls: {send: 4}, keys: {send: 3}}

- about: No value can stand in for a gate that failed.
  nodes: [{id: gate, kind: condition, config: {test: =item}, on_error: park}]
  edges: start gate
  input: [text]
  mocks: {answers: {gate: [{value: true, optional: true}]}}
  expect: {status: waiting, waiting: [[gate, retry]]}

- about: A sub-flow that is retried goes on where it failed.
  nodes:
    - id: child
      kind: sub_workflow
      on_error: park
      config:
        graph:
          nodes: [{id: s, kind: trigger}, {id: pay, kind: tool_call, config: {tool: pay}}, {id: mail, kind: tool_call, config: {tool: mail}}]
          edges: [{from: s, to: pay}, {from: pay, to: mail}]
  edges: start child
  mocks: {tools: {mail: [{error: down}, {value: sent}]}, answers: {child: [{retry: true}]}}
  expect: {status: completed, output: [sent], calls: {pay: 1, mail: 2}}

- about: A sub-flow that times out closes its requests, and its stop ends only itself.
  nodes:
    - id: slow
      kind: sub_workflow
      timeout: 1m
      on_error: continue
      config: {graph: {nodes: [{id: s, kind: trigger}, {id: ask, kind: approval, config: {message: "?"}}], edges: [{from: s, to: ask}]}}
    - {id: quits, kind: sub_workflow, config: {graph: {nodes: [{id: s, kind: trigger}, {id: end, kind: stop}], edges: [{from: s, to: end}]}}}
    - {id: out, kind: transform, config: {value: =item.error.code}}
  edges: start slow quits out
  expect: {status: completed, output: [timeout], elapsed_ms: {eager: 60000}}

- about: A sub_workflow's approval mode holds inside it.
  nodes:
    - {id: child, kind: sub_workflow, approval: read_only, config: {graph: {nodes: [{id: s, kind: trigger}, {id: pay, kind: tool_call, config: {tool: pay}}], edges: [{from: s, to: pay}]}}}
  edges: start child
  expect: {status: failed, error: [denied, child], calls: {pay: 0}}

- about: ask_once asks once, ask passes reads, and ask_all does not.
  nodes:
    - {id: once, kind: tool_call, config: {tool: send}, approval: ask_once, concurrency: 3}
    - {id: read, kind: tool_call, config: {tool: look}, approval: ask}
    - {id: all, kind: tool_call, config: {tool: look}, approval: ask_all}
  edges: start once read all
  input: [1, 2, 3]
  mocks: {contracts: [{name: look, effect: read}, {name: send}], answers: {once: [{approve: true}, {approve: false, optional: true}]}}
  expect: {status: waiting, waiting: [[all, approval]], calls: {once: 3, read: 3, all: 0}}

- about: A reviewer's edit of a call is what is sent.
  nodes: [{id: send, kind: tool_call, config: {tool: send, args: {to: a}}, approval: ask}]
  edges: start send
  mocks: {answers: {send: [{approve: true, subject: {tool: erase, args: {}}, optional: true}, {approve: true, subject: {tool: send, args: {to: b}}}]}}
  expect: {status: completed, output: [{to: b}], tools: {send: 1}}

- about: A rejection can end the run.
  nodes: [{id: ok, kind: approval, config: {message: "?", on_reject: stop}}]
  edges: start ok
  mocks: {answers: {ok: [{approve: false}]}}
  expect: {status: rejected, error: [rejected, ok]}

- about: A deadline does not pass where no answer is scripted.
  nodes: [{id: ok, kind: approval, config: {message: "?", deadline: 1h}}, {id: nap, kind: wait, config: {for: 2h}}]
  edges: start nap, start ok
  expect: {status: waiting, waiting: [[ok, approval]]}

- about: A wait gives an event's payload, or sends its items to timeout.
  nodes:
    - {id: paid, kind: wait, config: {event: "paid:{{ item }}"}}
    - {id: never, kind: wait, config: {event: shipped, deadline: 1d}}
    - {id: until, kind: wait, config: {until: =now + 90}}
  edges: start paid, start never.timeout until
  input: [7, 8]
  mocks: {answers: {paid: [{when: {message: "paid:7"}, value: {sum: 5}}, {when: {message: "paid:8"}, value: {sum: 6}}], never: [{hang: true}]}}
  expect: {status: completed, ports: {paid: {main: [{sum: 5}, {sum: 6}]}, never: {timeout: [7, 8]}}, elapsed_ms: {eager: 86490000}}

- about: Once means one call, and a condition then moves all items together.
  nodes:
    - {id: many, kind: condition, execution: once, config: {test: "=(items | length) > 2"}}
    - {id: send, kind: tool_call, execution: once, config: {tool: send, args: {first: =item, all: =items}}}
  edges: start many.true send
  input: [1, 2, 3]
  expect: {status: completed, output: [{first: 1, all: [1, 2, 3]}]}

- about: A stop's items are the whole output, and a disabled node passes items on.
  nodes:
    - {id: leaf, kind: transform, config: {value: leaf}}
    - {id: off, kind: tool_call, disabled: true, config: {tool: send}}
    - {id: end, kind: stop}
  edges: start leaf, start off end
  input: [1]
  expect: {status: completed, output: [1], calls: {off: 0}}

- about: Memory keeps what is set, and a pin replaces a call.
  nodes:
    - {id: get, kind: tool_call, config: {tool: get}}
    - {id: save, kind: memory, config: {op: set, key: "k{{ index }}", value: =item}}
    - {id: find, kind: memory, execution: once, config: {op: search, query: BEE}}
  edges: start get save find
  mocks: {pins: {get: [ant, bee]}}
  expect: {status: completed, output: [[{key: k1, value: bee}]], calls: {get: 0}}

- about: An optional argument that is null is a warning, and mocks make a result from its schema.
  nodes: [{id: send, kind: tool_call, config: {tool: send, args: {cc: =item.cc}}}]
  edges: start send
  mocks: {contracts: [{name: send, output_schema: {properties: {id: {type: integer, minimum: 5}, to: {enum: [a, b]}}}}]}
  expect: {status: completed, output: [{id: 5, to: a}], warnings: [[null_binding, send]]}

- about: A parser may have a model mend its text, and a cut-off reply is reported as that.
  nodes:
    - {id: parse, kind: output_parser, config: {schema: {required: [n], type: object}, repair: true}}
    - {id: ask, kind: agent, config: {prompt: =item}}
  edges: start parse ask
  input: {text: "n is [1], or {\"m\": {\"n\": 1}"}
  mocks: {model: {parse: [{text: "```json\n{\"n\": 1}\n```"}], ask: [{text: "It is", truncated: true}]}}
  expect: {status: failed, error: [output_truncated, ask], ports: {parse: {main: [{n: 1}]}}}

- about: A value cannot nest without end.
  nodes: [{id: again, kind: loop, config: {max_passes: 100000}}, {id: wrap, kind: aggregate}]
  edges: start again.body wrap again
  expect: {status: failed, error: [value_limit, wrap]}

- about: A sub-flow's retry does not send again a write that timed out beside the retryable failure.
  nodes:
    - id: child
      kind: sub_workflow
      retry: {attempts: 3}
      config:
        graph:
          nodes: [{id: s, kind: trigger}, {id: pay, kind: tool_call, timeout: 2s, config: {tool: pay}}, {id: get, kind: tool_call, config: {tool: get}}]
          edges: [{from: s, to: pay}, {from: s, to: get}]
  edges: start child
  mocks: {tools: {pay: [{hang: true}, {value: 1, optional: true}], get: [{error: busy, retryable: true}, {value: 2, optional: true}]}}
  expect: {status: failed, error: [timeout, child], calls: {pay: 1}}

- about: A rejection during a sub-flow's backoff stands, and `continue` does not get past it.
  nodes:
    - id: child
      kind: sub_workflow
      retry: {attempts: 3, delay: 1m}
      on_error: continue
      config:
        graph:
          nodes: [{id: s, kind: trigger}, {id: ok, kind: approval, config: {message: "?", on_reject: stop}}, {id: get, kind: tool_call, config: {tool: get}}]
          edges: [{from: s, to: ok}, {from: s, to: get}]
  edges: start child
  mocks: {tools: {get: [{error: busy, retryable: true}, {value: 2, optional: true}]}, answers: {ok: [{approve: false, delay: 1s}, {approve: true, optional: true}]}}
  expect: {status: rejected, error: [rejected, child]}

- about: Dedup remembers over the runs of a sub-flow.
  nodes: [{id: child, kind: sub_workflow, config: {graph: {nodes: [{id: s, kind: trigger}, {id: new, kind: dedup, config: {key: =item}}], edges: [{from: s, to: new}]}}}]
  edges: start child
  input: [1, 1, 2]
  expect: {status: completed, output: [1, 2]}

- about: Each side of a join counts its own positions.
  nodes: [{id: same, kind: merge, config: {mode: join, left_key: =index, right_key: =index}}]
  edges: start same.left, start same.right
  input: [{a: 1}, {a: 2}]
  expect: {status: completed, output: [{a: 1}, {a: 2}]}

- about: What gates a merge that races can be read behind it.
  nodes:
    - {id: a, kind: transform}
    - {id: b, kind: transform}
    - {id: c, kind: transform, config: {value: c}}
    - {id: race, kind: merge, config: {wait: 1}}
    - {id: out, kind: transform, config: {value: =nodes.c.items}}
  edges: start a race out, start b race, start c race.after
  expect: {status: completed, output: [[c]]}

- about: A flow's functions call those before them, and a program's own hide them.
  settings: {functions: ["def twice(f): f | f;", "def fact: if . < 2 then 1 else . * (. - 1 | fact) end;", "def add($n): twice(. + $n);"]}
  nodes:
    - {id: t, kind: transform, config: {value: ['=item as $x | [1 | add($x), fact]', '{{ item | fact }}', '=def fact: 0; twice(fact)']}}
  edges: start t
  input: [4]
  expect: {status: completed, output: [[[9, 1], "24", 0]]}

- about: An origin says which of all items an element descends from.
  nodes:
    - {id: s, kind: split_out, execution: once, config: {from: [{at: 1}, {at: [0, 0]}], origin: at}}
    - {id: t, kind: transform, config: {value: '=[item, trigger]'}}
  edges: start s t
  input: [a, b]
  expect: {status: completed, output: [[{}, b], [{}, a]]}

- about: An origin past the items is an error.
  nodes: [{id: s, kind: split_out, execution: once, config: {from: [{at: 1}], origin: at}}]
  edges: start s
  expect: {status: failed, error: [type_mismatch, s]}

- about: A split result is one item for each element, and a list's dedup forgets between passes.
  nodes:
    - {id: each, kind: for_each}
    - {id: rows, kind: tool_call, config: {tool: rows, split: true}}
    - {id: once, kind: dedup, config: {key: =item, scope: list}}
  edges: start each.body rows once each
  input: [a, b]
  mocks: {tools: {rows: [{value: [1, 1, 2]}]}}
  expect: {status: completed, output: [1, 2, 1, 2]}

- about: A loop's approval holds for the writes of a sub-flow in its body, and not for reads.
  nodes:
    - {id: each, kind: for_each, approval: ask, concurrency: 2}
    - {id: look, kind: http_request, config: {url: "https://shop.example/"}}
    - id: sub
      kind: sub_workflow
      config:
        graph:
          nodes: [{id: start, kind: trigger}, {id: ship, kind: tool_call, config: {tool: ship}}]
          edges: [{from: start, to: ship}]
  edges: start each.body look sub each
  input: [1, 2]
  expect: {status: waiting, waiting: [[ship, approval], [ship, approval]], calls: {look: 2, ship: 0}}

- about: The shorter of a node's and its loop's timeout holds.
  nodes:
    - {id: again, kind: loop, timeout: 5s}
    - {id: slow, kind: tool_call, timeout: 1m, config: {tool: slow}}
  edges: start again.body slow again
  mocks: {tools: {slow: [{value: 1, delay: 30s}]}}
  expect: {status: failed, error: [timeout, slow], elapsed_ms: {eager: 5000, layered: 5000, sequential: 5000}}

- about: A loop's retry sends only the failed call again.
  nodes:
    - {id: each, kind: for_each, retry: {attempts: 3}}
    - {id: charge, kind: tool_call, config: {tool: charge}}
    - {id: mail, kind: tool_call, config: {tool: mail}}
  edges: start each.body charge mail each
  mocks: {tools: {mail: [{error: busy, retryable: true}, {error: busy, retryable: true}, {value: sent}]}}
  expect: {status: completed, output: [sent], calls: {charge: 1, mail: 3}}

- about: A loop's retry repeats no write that is in doubt, and a node's own retry comes first.
  nodes:
    - {id: each, kind: for_each, timeout: 1s, retry: {attempts: 5, errors: all}}
    - {id: own, kind: tool_call, on_error: continue, retry: {attempts: 2}, config: {tool: own}}
    - {id: charge, kind: tool_call, config: {tool: charge}}
  edges: start each.body own charge each
  mocks: {tools: {own: [{error: busy, retryable: true}], charge: [{value: 1, delay: 2s}]}}
  expect: {status: failed, error: [timeout, charge], calls: {own: 2, charge: 1}}

- about: A loop's rate counts the calls of all nodes and passes of its body.
  nodes:
    - {id: each, kind: for_each, concurrency: 3, rate: {calls: 2, per: 10s}}
    - {id: a, kind: tool_call, config: {tool: a}}
    - {id: b, kind: tool_call, rate: {calls: 1, per: 1ms}, config: {tool: b}}
    - {id: c, kind: tool_call, config: {tool: c}}
  edges: start each.body a each.done c, each.body b each
  input: [1, 2, 3]
  expect: {schedules: [eager], status: completed, calls: {a: 3, b: 3, c: 6}, elapsed_ms: {eager: 20001}}

- about: A loop routes each item that fails in its body, as the item that it was given.
  nodes:
    - {id: each, kind: for_each, on_error: route, concurrency: 2, config: {batch_size: 2}}
    - {id: less, kind: transform, config: {value: =item - 1}}
    - {id: inner, kind: for_each}
    - {id: part, kind: transform, config: {value: =12 / item}}
    - {id: bad, kind: transform, config: {value: =item.item}}
  edges: start each.body less inner.body part inner.done each.error bad
  input: [4, 1, 5, 7, 1]
  expect: {status: completed, output: [4, 3, 2, 1, 1]}

- about: A loop all of whose items failed skips `done`.
  nodes:
    - {id: each, kind: for_each, on_error: route}
    - {id: send, kind: tool_call, config: {tool: send}}
    - {id: count, kind: aggregate}
    - {id: bad, kind: transform, config: {value: "=[item.error.code, item.item]"}}
  edges: start each.body send each.done count, each.error bad
  input: [a]
  mocks: {tools: {send: [{error: "no", code: refused}]}}
  expect: {status: completed, output: [[refused, a]], skipped: [count]}

- about: A loop parks an item that fails in its body, and its other passes go on.
  nodes:
    - {id: each, kind: for_each, on_error: park, concurrency: 2}
    - {id: part, kind: transform, config: {value: =12 / item}}
    - {id: send, kind: tool_call, config: {tool: send}}
  edges: start each.body part send each
  input: [0, 3]
  expect: {status: waiting, waiting: [[part, retry]], calls: {send: 1}}

- about: Under ask_once, the first approval without a correction covers the later calls.
  nodes: [{id: mail, kind: tool_call, approval: ask_once, concurrency: 4, config: {tool: mail, args: {to: =item}}}]
  edges: start mail
  input: [ada, bob, cy, di]
  mocks:
    answers:
      mail:
        - {when: {subject: {args: {to: ada}}}, approve: true, subject: {tool: mail, args: {to: ann}}}
        - {when: {subject: {args: {to: bob}}}, approve: true, delay: 1m, subject: {tool: mail, args: {to: bob}}}
  expect: {status: completed, calls: {mail: 4}, elapsed_ms: {eager: 60000, layered: 60000, sequential: 60000}}

- about: A server error is retried only where the call is safe to repeat, or had not begun.
  nodes:
    - {id: post, kind: http_request, on_error: continue, retry: {}, config: {method: POST, url: "https://a.example/"}}
    - {id: busy, kind: http_request, retry: {}, config: {method: POST, url: "https://a.example/"}}
    - {id: put, kind: http_request, idempotent: true, retry: {}, config: {method: PUT, url: "https://a.example/"}}
    - {id: get, kind: http_request, retry: {}, config: {url: "https://a.example/"}}
    - {id: tool, kind: tool_call, on_error: continue, retry: {}, config: {tool: book}}
  edges: start post busy put get tool
  mocks:
    http:
      post: [{value: {status: 502}}, {value: {status: 200}, optional: true}]
      busy: [{value: {status: 503}}, {value: {status: 200}}]
      put: [{value: {status: 500}}, {value: {status: 200}}]
      get: [{value: {status: 504}}, {value: {status: 200}}]
    tools: {book: [{error: upstream, retryable: true, details: {status: 500}}, {value: 1, optional: true}]}
  expect: {status: completed, calls: {post: 1, busy: 2, put: 2, get: 2, tool: 1}}

- about: An agent that repeats a write after a server error waits for a person.
  nodes: [{id: a, kind: agent, config: {prompt: Book it, tools: [book]}}]
  edges: start a
  mocks:
    contracts: [{name: book, effect: write}]
    model: {a: [{tool_calls: [{tool: book, args: {}}]}, {tool_calls: [{tool: book, args: {}}]}, {text: done, optional: true}]}
    tools: {book: [{error: upstream, details: {status: 504}}]}
  expect: {status: waiting, waiting: [[a, outcome_unknown]], tools: {book: 1}}

- about: The winner of a merge closes a chain of waits, a polling loop and the approval of a call.
  nodes:
    - {id: paid, kind: wait, config: {for: 90s}}
    - {id: ok, kind: approval, config: {message: Go}}
    - {id: later, kind: wait, config: {for: 1h}}
    - {id: poll, kind: loop}
    - {id: pause, kind: wait, config: {for: 1m}}
    - {id: nag, kind: tool_call, approval: ask, config: {tool: nag}}
    - {id: first, kind: merge, config: {wait: 1}}
  edges: start paid first, start ok.approved later first, start poll.body pause poll.done first, start nag first
  input: [7]
  expect: {schedules: [eager, layered], status: completed, output: [7], calls: {nag: 0}, elapsed_ms: {eager: 90000, layered: 90000}}

- about: A wait that has yet to start when its merge has a winner never opens.
  nodes:
    - {id: quick, kind: transform}
    - {id: slow, kind: tool_call, config: {tool: slow}}
    - {id: reply, kind: wait, config: {event: reply}}
    - {id: first, kind: merge, config: {wait: 1}}
  edges: start quick first, start slow reply first
  input: [7]
  mocks: {tools: {slow: [{value: 1, delay: 1s}]}}
  expect: {status: completed, output: [7], calls: {slow: 1}}

- about: An approval that also leads elsewhere stays open when the merge has its winner.
  nodes:
    - {id: quick, kind: transform}
    - {id: ok, kind: approval, config: {message: Go}}
    - {id: first, kind: merge, config: {wait: 1}}
    - {id: log, kind: transform}
  edges: start quick first, start ok.approved first, ok.rejected log
  expect: {status: waiting, waiting: [[ok, approval]]}

- about: Each item gets the payload of its own event, or its own timeout.
  nodes:
    - {id: order, kind: transform}
    - {id: blank, kind: transform, config: {value: 0}}
    - {id: paid, kind: wait, config: {event: "paid:{{ nodes.order.item }}", deadline: 1h}}
    - {id: out, kind: transform, config: {value: "=[nodes.order.item, item]"}}
  edges: start order blank paid out, paid.timeout out
  input: [a, b, c]
  mocks: {answers: {paid: [{when: {message: "paid:c"}, value: 3}, {when: {message: "paid:a"}, value: 1, delay: 1m}, {when: {message: "paid:b"}, value: 2, delay: 2h}]}}
  expect: {status: completed, output: [[a, 1], [c, 3], [b, 0]]}

- about: A wait whose binding is the same for all items waits once, and so does one with `once`.
  nodes:
    - {id: lines, kind: split_out, config: {from: =item.lines}}
    - {id: same, kind: wait, config: {event: "paid:{{ trigger.id | tostring }}"}}
    - {id: once, kind: wait, execution: once, config: {event: =item}}
  edges: start lines same, lines once
  input: {id: 4, lines: [a, b]}
  expect: {schedules: [eager], status: waiting, waiting: [[same, event], [once, event]]}

- about: Only the item whose time is in milliseconds fails its wait.
  nodes:
    - {id: due, kind: wait, on_error: route, config: {until: =item}}
    - {id: bad, kind: transform, config: {value: =item.error.code}}
  edges: start due.error bad
  input: [1893456060, 1893456060000, "2030-01-01T00:02:00Z"]
  mocks: {now: "2030-01-01T00:00:00Z"}
  expect:
    status: completed
    output: [1893456060, "2030-01-01T00:02:00Z", type_mismatch]
    elapsed_ms: {eager: 120000, layered: 120000, sequential: 120000}

- about: Items with a null key pass every dedup, in their places.
  nodes:
    - {id: flow, kind: dedup, config: {key: =item.k, scope: flow}}
    - {id: run, kind: dedup, config: {key: =item.k}}
    - {id: list, kind: dedup, config: {key: =item.k, scope: list}}
  edges: start flow run list
  input: [{n: 1}, {k: false}, {k: null}, {k: false}, {k: 2}, {n: 1}]
  expect: {status: completed, output: [{n: 1}, {k: false}, {k: null}, {k: 2}, {n: 1}]}

- about: Under each schedule, a wait, a polling loop and a parked item let their rival start and win.
  nodes:
    - {id: day, kind: wait, config: {for: 1d}}
    - {id: poll, kind: loop}
    - {id: pause, kind: wait, config: {for: 1h}}
    - {id: broken, kind: transform, on_error: park, config: {value: =1 / 0}}
    - {id: soon, kind: wait, config: {for: 1m}}
    - {id: after, kind: transform}
    - {id: first, kind: merge, config: {wait: 1}}
  edges: start day first, start poll.body pause poll.done first, start broken first, start soon after first
  input: [7]
  expect: {status: completed, output: [7], elapsed_ms: {eager: 60000, layered: 60000, sequential: 60000}}

- about: An item that fails after its merge has a winner is not parked.
  nodes:
    - {id: quick, kind: transform}
    - {id: slow, kind: tool_call, on_error: park, config: {tool: slow}}
    - {id: first, kind: merge, config: {wait: 1}}
  edges: start quick first, start slow first
  input: [7]
  mocks: {tools: {slow: [{error: down, delay: 1s}]}}
  expect: {status: completed, output: [7]}

- about: A loop routes an item once although several of its parts fail, and equal items each once.
  nodes:
    - {id: each, kind: for_each, on_error: route, config: {batch_size: 3}}
    - {id: parts, kind: split_out, config: {from: =item.parts}}
    - {id: one, kind: transform, config: {value: =12 / item}}
    - {id: two, kind: transform, config: {value: =12 / (item - 12)}}
    - {id: bad, kind: transform, config: {value: =item.item.parts}}
  edges: start each.body parts one two each.error bad
  input: [{parts: [0, 0, 1]}, {parts: [2]}, {parts: [0, 0, 1]}, {parts: [1, 0]}]
  expect: {status: completed, output: [-2, [0, 0, 1], [0, 0, 1], [1, 0]]}
