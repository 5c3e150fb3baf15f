nodes:
  start: {kind: trigger}
  timer: {kind: trigger, config: {on: schedule, every: 5m}}
  hook: {kind: trigger, config: {on: webhook, auth: none}}
  step: {kind: transform}
  other: {kind: transform}
  large: {kind: condition, config: {test: =item.large}}
  keep: {kind: filter, config: {test: =item.large}}
  drop: {kind: filter, config: {test: =item.small}}
  rows: {kind: split_out, config: {from: =item.rows}}
  all: {kind: aggregate}
  review: {kind: approval, config: {message: Pay?}}
  second: {kind: approval, config: {message: Sure?}}
  pay: {kind: tool_call, config: {tool: refund, args: {sku: a, amount: 1}}}
  mail: {kind: tool_call, config: {tool: send_mail, args: {to: a, text: b}}}
  each: {kind: for_each}
  again: {kind: loop, config: {while: =pass < 3}}
  fresh: {kind: dedup, config: {key: =item.id}}
  zip: {kind: merge, config: {mode: zip}}

cases:
- about: A write that is fed through its approval and around it
  edges: start > review.approved > pay, start > pay
  finds: runs_per_branch around_approval
  fixed: '"to":"pay","from_port":"approved","to_port":"main"}]'
- about: Running once does not hide that
  nodes: {pay: {kind: tool_call, execution: once, config: {tool: refund, args: {sku: a, amount: 1}}}}
  edges: start > review.approved > pay, start > pay
  finds: around_approval
  fixed: approved
- about: The way around has steps of its own, and would become the flow's output
  nodes: {pay: {kind: tool_call, execution: once, config: {tool: refund, args: {sku: a, amount: 1}}}}
  edges: start > keep > review.approved > other > pay, start > step > other
  finds: around_approval
- about: Small amounts need no approval
  edges: start > large.true > review.approved > pay, large.false > pay
- about: Two filters may exclude each other
  edges: start > keep > review.approved > pay, start > drop > pay
- about: A pair needs its approved half
  edges: start > review.approved > zip:left > pay, start > zip:right
- about: A rejection leads to the same write
  edges: start > review.approved > pay, review.rejected > pay
  finds: around_approval
- about: Both answers are unwrapped, and lead to the same write
  nodes: {step: {kind: transform, config: {value: =item.subject}}, other: {kind: transform, config: {value: =item.subject}}}
  edges: start > review.approved > step > pay, review.rejected > other > pay
  finds: around_approval
- about: Each answer is marked on its way to one write
  nodes: {step: {kind: transform, config: {value: {granted: true}}}, other: {kind: transform, config: {value: {granted: false}}}}
  edges: start > review.approved > step > mail, review.rejected > other > mail
- about: A write that reads the answer from `.`
  nodes: {mail: {kind: tool_call, config: {tool: send_mail, args: {to: a, text: '{{ .approved }}'}}}}
  edges: start > review.approved > mail, review.rejected > mail
- about: A write that records the answer
  nodes: {mail: {kind: tool_call, config: {tool: send_mail, args: {to: a, text: '{{ item.approved }}'}}}}
  edges: start > review.approved > mail, review.rejected > mail
- about: A last write for both answers
  edges: start > review.approved > pay > mail, review.rejected > mail
- about: No answer in time counts as a yes
  nodes: {review: {kind: approval, config: {message: Pay?, deadline: 1h}}}
  edges: start > review.approved > pay, review.timeout > pay
- about: A second person can overrule the first
  edges: start > review.approved > pay, review.rejected > second.approved > pay
- about: A write beside an approval that holds nothing back
  edges: start > review, start > pay
  finds: around_approval
- about: A message to the reviewer beside the approval
  edges: start > review.approved > pay, start > mail

- about: A write reads the item from before its approval
  nodes: {mail: {kind: tool_call, config: {tool: send_mail, args: {to: a, text: =trigger.reply}}}}
  edges: start > keep > review.approved > pay > mail
  finds: ignored_edit
  fixed: =nodes.review.item.subject.reply
- about: The subject is built from parts, of which one is read
  nodes:
    review: {kind: approval, config: {message: Send?, subject: {text: =item.draft.body}}}
    mail: {kind: tool_call, config: {tool: send_mail, args: {to: =nodes.step.item.to, text: 'Hi {{ nodes.step.item.draft.body }}'}}}
  edges: start > step > review.approved > mail
  finds: ignored_edit
  fixed: Hi {{ nodes.review.item.subject.text }}
- about: The edited text would go to the old id
  nodes: {mail: {kind: tool_call, config: {tool: send_mail, args: {to: =trigger.user_id, text: =item.subject.reply}}}}
  edges: start > review.approved > mail
  finds: ignored_edit
  fixed: =nodes.review.item.subject.user_id
- about: A report may tell what was asked for
  nodes: {mail: {kind: tool_call, config: {tool: send_mail, args: {to: a, text: 'You asked for {{ trigger.amount }}'}}}}
  edges: start > review.approved > pay > mail
  finds: ignored_edit
- about: A rejection has no edit
  nodes: {mail: {kind: tool_call, config: {tool: send_mail, args: {to: a, text: =trigger.reply}}}}
  edges: start > review.rejected > mail

- about: A loop with no way back
  edges: start > again.body > step > mail, again.done > pay
  finds: no_way_back
  fixed: '{"from":"mail","to":"again"}'
- about: With no test, a way back would make a hundred writes
  nodes: {again: {kind: loop}}
  edges: start > again.body > mail
  finds: no_way_back
- about: A for_each whose results are read
  edges: start > rows > each.body > mail, each.done > all
  finds: no_way_back
  fixed: '{"from":"mail","to":"each"}'
- about: A for_each needs no way back
  edges: start > rows > each.body > mail
- about: A poll that tests the first state
  nodes: {again: {kind: loop, config: {while: '=nodes.step.item.state == "busy"'}}}
  edges: start > step > again.body > other > again
  finds: same_each_pass
  fixed: '"=item.state'
- about: Each pass asks for the first page
  nodes:
    again: {kind: loop, config: {while: '=pass == 0 or item.next != null'}}
    page: {kind: tool_call, config: {tool: list_orders, args: {user: =trigger.user, cursor: =trigger.next}}}
  edges: start > again.body > page > again
  finds: same_each_pass
  fixed: '{"user":"=trigger.user","cursor":"=nodes.again.item.next"}'

- about: A poller forgets, but might mean the items at hand
  nodes: {inbox: {kind: http_request, config: {url: 'https://shop.example/'}}, rows: {kind: split_out, config: {from: =item.body.rows}}}
  edges: timer > inbox > rows > fresh > mail
  finds: dedup_forgets
- about: A delivery's one item is never a repeat within its run
  edges: hook > fresh > mail
  finds: dedup_forgets
- about: The items at hand are meant
  nodes: {fresh: {kind: dedup, config: {key: =item.id, scope: list}}}
  edges: hook > rows > fresh > mail
- about: A run by hand has nothing to remember
  edges: start > rows > fresh > mail

- about: Once, on a list
  nodes: {step: {kind: transform, execution: once, config: {value: =item.id}}}
  edges: start > rows > step
  finds: only_first_item
  fixed: per_item
- about: Once, on a fan-in; no fix makes more writes
  nodes: {mail: {kind: tool_call, execution: once, config: {tool: send_mail, args: {to: a, text: =item.text}}}}
  edges: start > step > mail, start > other > mail
  finds: only_first_item
- about: A digest for each item
  nodes: {mail: {kind: tool_call, config: {tool: send_mail, args: {to: a, text: '{{ items }}'}}}}
  edges: start > rows > mail
  finds: repeated_for_each_item
  fixed: once
- about: Each item knows how many there are
  nodes: {mail: {kind: tool_call, config: {tool: send_mail, args: {to: a, text: '{{ index }} of {{ items | length }}'}}}}
  edges: start > rows > mail
- about: Collecting inside a pass
  edges: start > rows > each.body > step > all > each
  finds: single_item
- about: Collecting behind the loop
  edges: start > rows > each.body > step > each.done > all
- about: The first item in place of one's own
  nodes: {step: {kind: transform, config: {value: '=nodes.rows.items[0].name'}}}
  edges: start > rows > pay > step
  finds: wrong_item
  fixed: =nodes.rows.item.name
- about: A position from before a filter
  nodes: {step: {kind: transform, config: {value: '=nodes.rows.items[index].name'}}}
  edges: start > rows > keep > step
  finds: wrong_item
  fixed: =nodes.rows.item.name
- about: Positions that still line up
  nodes: {step: {kind: transform, config: {value: '=nodes.rows.items[index].name'}}}
  edges: start > rows > pay > step
- about: One item of those that were collected
  nodes: {step: {kind: transform, config: {value: =nodes.rows.item.name}}}
  edges: start > rows > all > step
  finds: ambiguous_item

- about: Sorting by a name
  nodes: {rank: {kind: sort, config: {by: [{key: score}]}}}
  edges: start > rows > rank
  finds: constant_key
  fixed: =item.score
- about: One key for all, as a throttle
  nodes: {fresh: {kind: dedup, config: {key: alert, scope: flow, ttl: 1h}}}
  edges: hook > fresh > mail
- about: The two sides of a test are zipped
  edges: start > large.true > step > zip:left > pay, large.false > zip:right
  finds: never_paired
  fixed: append
- about: Parallel branches are zipped
  edges: start > large.true > step > zip:left > pay, large.true > zip:right
- about: A timeout with no deadline
  edges: start > review.timeout > mail
  finds: dead_route
- about: A rejection that ends the run
  nodes: {review: {kind: approval, config: {message: Pay?, on_reject: stop}}}
  edges: start > review.rejected > mail
  finds: dead_route
- about: A deadline that leads nowhere
  nodes: {reply: {kind: wait, config: {event: reply, deadline: 1h}}}
  edges: start > reply > mail
  finds: unrouted_timeout
- about: An `after` edge from a step behind an approval
  edges: start > rows > review.approved > step > pay:after, rows > pay
  finds: after_does_not_filter
- about: An `after` edge between two steps behind one filter
  edges: start > rows > keep > step > pay:after, keep > pay

- about: An `after` edge from one side, where both sides meet
  edges: start > large.true > step > other > pay, large.false > other, step > pay:after
  finds: after_skips
  fixed: '{"from":"large","to":"other","from_port":"false","to_port":"main"}]'
- about: A filter that decides by the first item
  nodes: {keep: {kind: filter, execution: once, config: {test: =item.large}}}
  edges: start > rows > keep
  finds: only_first_item
  fixed: per_item
- about: Counting the one item of an aggregate
  nodes: {step: {kind: transform, config: {value: '=items | length'}}}
  edges: start > rows > all > step
  finds: items_of_aggregate
  fixed: =item.items | length
- about: Counting the groups
  nodes:
    all: {kind: aggregate, config: {group_by: =item.team}}
    step: {kind: transform, execution: once, config: {value: '=items | length'}}
  edges: start > rows > all > step
- about: One key for all rows
  nodes: {fresh: {kind: dedup, config: {key: =trigger.day}}}
  edges: start > rows > fresh
  finds: constant_key
- about: The top three, before they are known
  nodes: {top: {kind: limit, config: {count: 3}}, rank: {kind: sort, config: {by: [{key: =item.score}]}}}
  edges: start > rows > top > rank
  finds: limit_before_sort
- about: A response behind an approval
  nodes: {answer: {kind: respond}}
  edges: hook > review.approved > answer
  finds: late_response
- about: A response behind a short wait
  nodes: {answer: {kind: respond}, pause: {kind: wait, config: {for: 2s}}}
  edges: hook > pause > answer
- about: A body with no method
  nodes: {post: {kind: http_request, config: {url: 'https://shop.example/', body: {a: 1}}}}
  edges: start > post
  finds: surprising_default
- about: A wide case before a narrow one
  nodes: {band: {kind: switch, config: {cases: [{port: pass, test: '=item.mark >= 50'}, {port: top, test: '=item.mark > 90'}]}}}
  edges: start > band.top > mail
  finds: shadowed_case
  fixed: '[{"port":"top"'
- about: Narrow cases first
  nodes: {band: {kind: switch, config: {cases: [{port: a, test: '=item.age < 18'}, {port: b, test: '=item.age <= 18'}, {port: c, test: '=item.age > 60'}]}}}
  edges: start > band.a > mail

- about: A mail to each item that names their number
  nodes: {mail: {kind: tool_call, config: {tool: send_mail, args: {to: '=.email | ascii_downcase', text: '{{ items | length }}'}}}}
  edges: start > rows > mail
- about: A loop's test that reads `.` through a function
  nodes: {again: {kind: loop, config: {while: '=(.queue | length) > trigger.keep'}}}
  edges: start > step > again.body > other > again
- about: A way back would not bring what the test reads
  nodes: {again: {kind: loop, config: {while: '=item.status != "done"'}}}
  edges: start > again.body > mail
  finds: no_way_back
- about: The winner of a sorted list
  nodes: {rank: {kind: sort, config: {by: [{key: =item.score}]}}, step: {kind: transform, execution: once, config: {value: =item.name}}}
  edges: start > rows > rank > step > pay
- about: No fix makes more writes further on
  nodes: {step: {kind: transform, execution: once, config: {value: =item.name}}}
  edges: start > rows > step > pay
  finds: only_first_item
- about: A number that is shown as text
  nodes:
    review: {kind: approval, config: {message: Pay?, subject: {amount: '{{ item.amount }}'}}}
    pay: {kind: tool_call, config: {tool: refund, args: {sku: a, amount: =trigger.amount * 100}}}
  edges: start > review.approved > pay
  finds: ignored_edit
- about: A record of what was asked for and what was granted
  nodes: {mail: {kind: tool_call, config: {tool: send_mail, args: {to: a, text: '{{ trigger.amount }} {{ item.subject.amount }}'}}}}
  edges: start > review.approved > mail
- about: An edit is lost where two ways meet
  nodes: {pay: {kind: tool_call, config: {tool: refund, args: {sku: a, amount: =trigger.amount}}}}
  edges: start > large.true > review.approved > pay, large.false > pay
  finds: ignored_edit
- about: A header row
  nodes: {step: {kind: transform, config: {value: '=[nodes.rows.items[0], item]'}}}
  edges: start > rows > keep > step
- about: The two parts of a list may be meant to be zipped
  edges: start > rows > large.true > zip:left, large.false > zip:right
  finds: never_paired
- about: The lines of one delivery
  edges: hook > rows > fresh > mail
- about: An item where there may be none
  nodes: {get: {kind: http_request, config: {url: 'https://shop.example/'}}, keep: {kind: filter, config: {test: =item.body.large}}}
  edges: timer > get > keep > all
- about: A cursor is tested before there is one
  nodes:
    step: {kind: transform, config: {set: {next: null}}}
    again: {kind: loop, config: {while: '=item.next != null'}}
    page: {kind: tool_call, config: {tool: list_orders, args: {user: 1, cursor: =item.next}}}
  edges: start > step > again.body > page > again
  finds: loop_never_runs
  fixed: =pass == 0 or (item.next != null)
- about: Two earlier nodes have the key, so no fix guesses
  nodes:
    step: {kind: transform, config: {value: {days: =item.asked}}}
    other: {kind: transform, config: {value: {days: =trigger.left}}}
    mail: {kind: tool_call, config: {tool: send_mail, args: {to: a, text: '{{ item.days }}'}}}
  edges: start > step > other > pay > mail
  finds: unknown_property
- about: One earlier node has the key, and another passes it on
  nodes:
    step: {kind: transform, config: {value: {days: =item.asked}}}
    other: {kind: transform, config: {set: {seen: true}}}
    mail: {kind: tool_call, config: {tool: send_mail, args: {to: a, text: '{{ item.days }}'}}}
  edges: start > step > other > pay > mail
  finds: unknown_property
  fixed: '{{ nodes.step.item.days }}'
- about: A way back would bring the same item again
  nodes:
    step: {kind: transform, config: {value: {left: =item.left}}}
    again: {kind: loop, config: {while: '=item.left > 0'}}
    other: {kind: transform, config: {value: =nodes.again.item}}
  edges: start > step > again.body > pay > other
  finds: no_way_back
